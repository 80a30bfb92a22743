"""An invoice and its sums. Money is in cents."""

from dataclasses import dataclass
from typing import Optional


@dataclass(frozen=True)
class Line:
    item: str
    quantity: int
    price: int

    @property
    def amount(self) -> int:
        return self.quantity * self.price


@dataclass(frozen=True)
class Invoice:
    customer: str
    lines: list[Line]
    discount: Optional[int] = None  # In percent.

    @property
    def items(self) -> list[str]:
        return sorted(set([line.item for line in self.lines]))

    @property
    def total(self) -> int:
        subtotal = sum(line.amount for line in self.lines)
        return subtotal - subtotal * (self.discount or 0) // 100


def dollars(cents: int) -> str:
    whole, rest = divmod(abs(cents), 100)
    return f"{'-' * (cents < 0)}{whole}.{rest:02}"
