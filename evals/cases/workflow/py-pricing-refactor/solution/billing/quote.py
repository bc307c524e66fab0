from billing.pricing import line_total
from billing.tax import with_tax


def quote_total(lines, country):
    return with_tax(sum(line_total(line, quoting=True) for line in lines), country)
