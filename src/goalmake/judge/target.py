"""`until=`: where a goal ends, and which way is better."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass

from goalmake.errors import Refused
from goalmake.judge import units
from goalmake.judge.measurement import Reading, show

_COMPARE: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": math.isclose,
}
_SPELLINGS = {"=": "==", "\u2264": "<=", "\u2265": ">="}
_SYNTAX = re.compile(
    r"(?:(<=|>=|==|[<>=\u2264\u2265])\s*([-+]?)|([-+])\s*)"
    r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*(%|[^\W\d_]+(?:/[^\W\d_]+)?)?"
)
_FORMS = "Give a comparison (until='<= 0', until='> 80'), a change from the baseline (until=-20%), or min or max."


@dataclass(frozen=True)
class Aim:
    """A target with the baseline filled in. `threshold` is in the baseline's unit, and None for min and max."""

    lower_is_better: bool
    threshold: float | None = None
    comparison: str = ""
    unit: str = ""

    def reached(self, value: float) -> bool:
        return self.threshold is not None and _COMPARE[self.comparison](value, self.threshold)

    def gain(self, new: float, old: float) -> float:
        """How much better `new` is than `old`. For `==`, better is nearer."""
        if self.comparison == "==" and self.threshold is not None:
            return abs(old - self.threshold) - abs(new - self.threshold)
        return old - new if self.lower_is_better else new - old

    def __str__(self) -> str:
        if self.threshold is None:
            return "min" if self.lower_is_better else "max"
        return f"{self.comparison} {show(self.threshold, self.unit)}"


@dataclass(frozen=True)
class Target:
    """`until=` as it was typed. `kind` is a comparison, "+" or "-" for a change, or "min" or "max"."""

    kind: str
    amount: float = 0
    unit: str = ""

    @property
    def open_ended(self) -> bool:
        return self.kind in ("min", "max")

    def at(self, baseline: Reading) -> Aim:
        if self.open_ended:
            return Aim(self.kind == "min", unit=baseline.unit)
        if self.kind in _COMPARE:
            threshold = self._amount_in(baseline)
            lower = baseline.value >= threshold if self.kind == "==" else self.kind.startswith("<")
            return Aim(lower, threshold, self.kind, baseline.unit)
        if self.unit == "%" and baseline.value == 0:
            remedy = "Give a comparison, such as until='>= 10', or a plain change, such as until=+10."
            raise Refused("the baseline is 0, so a percentage of it is no change.", place="until", remedy=remedy)
        step = abs(baseline.value) * self.amount / 100 if self.unit == "%" else self._amount_in(baseline)
        lower = self.kind == "-"
        threshold = float(f"{baseline.value + (-step if lower else step):.15g}")
        return Aim(lower, threshold, "<=" if lower else ">=", baseline.unit)

    def _amount_in(self, baseline: Reading) -> float:
        if not self.unit or (self.unit == "%" and not baseline.unit):
            return self.amount
        amount = units.convert(self.amount, self.unit, baseline.unit)
        if amount is None:
            problem = f"the target is in {self.unit}, but the criterion gave {show(baseline.value, baseline.unit)}."
            remedy = "Leave the unit out to mean the criterion's own, or make the criterion print its unit."
            raise Refused(problem, place="until", remedy=remedy)
        return amount


def parse(text: str) -> Target:
    typed = text.strip().replace("\u2212", "-")
    if typed.lower() in ("min", "max"):
        return Target(typed.lower())
    match = _SYNTAX.fullmatch(typed) if len(typed) < 100 else None
    if not match or not math.isfinite(float(match[4])):
        raise Refused(f'cannot read "{text}".', place="until", remedy=_FORMS)
    comparison, sign, change, digits, unit = match.groups("")
    if change and float(digits) == 0:
        raise Refused(f'"{text}" asks for no change.', place="until", remedy=_FORMS)
    return Target(change or _SPELLINGS.get(comparison, comparison), float(sign + digits), unit)
