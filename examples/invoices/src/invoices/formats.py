"""The formats in which an invoice can be written. Each registers itself as its module is imported."""

from invoices.invoice import Invoice, dollars

WRITERS = {}


def writer(name):
    def register(function):
        WRITERS[name] = function
        return function

    return register


@writer("text")
def as_text(invoice: Invoice) -> str:
    rows = [f"{line.quantity} x {line.item}: {dollars(line.amount)}" for line in invoice.lines]
    return "\n".join(["Invoice for {}".format(invoice.customer), *rows, "Total: {}".format(dollars(invoice.total))])
