import unittest

from billing.invoice import invoice_total
from billing.quote import quote_total


class Totals(unittest.TestCase):
    def test_tax_is_added(self):
        self.assertEqual(invoice_total([{"cents": 500, "quantity": 2}], "DE"), 1190)

    def test_bulk_is_cheaper(self):
        self.assertEqual(quote_total([{"cents": 10, "quantity": 100}], "US"), 900)
