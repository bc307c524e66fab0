from billing.tax import with_tax


def quote_total(lines, country):
    total = 0
    for line in lines:
        percent = line.get("percent_off")
        if not percent:
            percent = 10 if line["quantity"] >= 100 else 0
        gross = line["cents"] * line["quantity"]
        total += gross * (100 - percent) // 100
    return with_tax(total, country)
