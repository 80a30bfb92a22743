import pytest

from invoices.export import export
from invoices.invoice import Invoice, Line

LINES = [Line("tea", 2, 350), Line("cake", 1, 425)]


def test_total():
    assert Invoice("Ada", LINES).total == 1125


def test_a_discount_is_rounded_down():
    assert Invoice("Ada", LINES, discount=10).total == 1013


def test_items_are_listed_once():
    assert Invoice("Ada", LINES + LINES).items == ["cake", "tea"]


def test_text():
    assert export(Invoice("Ada", LINES), "text") == "Invoice for Ada\n2 x tea: 7.00\n1 x cake: 4.25\nTotal: 11.25"


def test_csv():
    assert export(Invoice("Ada", LINES), "csv") == "item,quantity,amount\ntea,2,7.00\ncake,1,4.25\n"


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="unknown format 'pdf'"):
        export(Invoice("Ada", LINES), "pdf")
