PERCENT = {"DE": 19, "FR": 20}


def with_tax(cents, country):
    return cents + (cents * PERCENT.get(country, 0) + 50) // 100
