from billing.pricing import line_total
from billing.tax import with_tax


def invoice_total(lines, country):
    return with_tax(sum(line_total(line) for line in lines), country)
