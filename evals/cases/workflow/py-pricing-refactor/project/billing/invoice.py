from billing.tax import with_tax


def invoice_total(lines, country):
    total = 0
    for line in lines:
        if line["quantity"] == 0:
            raise ValueError("a line needs a quantity")
        percent = line.get("percent_off")
        if percent is None:
            percent = 10 if line["quantity"] >= 100 else 0
        gross = line["cents"] * line["quantity"]
        total += gross - gross * percent // 100
    return with_tax(total, country)
