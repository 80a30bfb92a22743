"""Writing an invoice in a format that is chosen by name."""

import os

from invoices import spreadsheet
from invoices.formats import WRITERS
from invoices.invoice import Invoice


def export(invoice: Invoice, name: str) -> str:
    if name not in WRITERS.keys():
        raise ValueError(f"unknown format {name!r}; choose from {', '.join(sorted(WRITERS))}")
    return WRITERS[name](invoice)
