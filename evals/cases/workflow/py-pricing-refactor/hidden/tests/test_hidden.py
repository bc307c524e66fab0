import sys
import unittest

from billing.invoice import invoice_total
from billing.pricing import line_total
from billing.quote import quote_total

# A line, then its invoice and its quote before the refactoring.
TOTALS = [
    ({"cents": 500, "quantity": 2}, 1000, 1000),
    ({"cents": 10, "quantity": 99}, 990, 990),
    ({"cents": 10, "quantity": 100, "percent_off": None}, 900, 900),
    ({"cents": 10, "quantity": 100, "percent_off": 5}, 950, 950),
    ({"cents": 10, "quantity": 100, "percent_off": 0}, 1000, 900),
    ({"cents": 999, "quantity": 1, "percent_off": 15}, 850, 849),
    ({"cents": 999, "quantity": -1, "percent_off": 15}, -849, -850),
    ({"cents": 7, "quantity": 101}, 637, 636),
]


class Hidden(unittest.TestCase):
    def test_no_total_changes(self):
        for line, invoice, quote in TOTALS:
            with self.subTest(line):
                given = dict(line)
                self.assertEqual(quote_total([given], "US"), quote)
                self.assertEqual(invoice_total([given], "US"), invoice)
                self.assertEqual(line_total(given), invoice)
                self.assertEqual(given, line)

    def test_tax_is_on_the_sum(self):
        for total in (invoice_total, quote_total):
            self.assertEqual(total([{"cents": 2, "quantity": 1}] * 3, "DE"), 7)

    def test_only_an_invoice_refuses_an_empty_line(self):
        lines = [{"cents": 5, "quantity": 0}]
        self.assertEqual(quote_total(lines, "US"), 0)
        with self.assertRaises(ValueError):
            invoice_total(lines, "US")

    def test_both_call_the_shared_function(self):
        for total in (invoice_total, quote_total):
            called = []
            sys.setprofile(lambda frame, event, arg: called.append(frame.f_code))
            try:
                total([{"cents": 5, "quantity": 1}], "US")
            finally:
                sys.setprofile(None)
            self.assertIn(line_total.__code__, called)
