def line_total(line, quoting=False):
    """A quote allows a quantity of 0, takes 0% off as unset, and rounds down."""
    if line["quantity"] == 0 and not quoting:
        raise ValueError("a line needs a quantity")
    percent = line.get("percent_off")
    if percent is None or (quoting and not percent):
        percent = 10 if line["quantity"] >= 100 else 0
    gross = line["cents"] * line["quantity"]
    if quoting:
        return gross * (100 - percent) // 100
    return gross - gross * percent // 100
