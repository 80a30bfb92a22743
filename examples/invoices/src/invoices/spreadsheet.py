"""The CSV format."""

import csv
import io

from invoices.formats import writer
from invoices.invoice import Invoice, dollars


@writer("csv")
def as_csv(invoice: Invoice) -> str:
    out = io.StringIO()
    rows = [(line.item, line.quantity, dollars(line.amount)) for line in invoice.lines]
    csv.writer(out, lineterminator="\n").writerows([("item", "quantity", "amount"), *rows])
    return out.getvalue()
