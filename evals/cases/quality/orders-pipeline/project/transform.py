from datetime import datetime, timezone

RATES = {"EUR": 1.0, "USD": 0.92, "GBP": 1.17}


def orders(rows):
    for row in rows:
        try:
            placed = datetime.fromisoformat(row["placed"]).astimezone(timezone.utc)
            cents = int(float(row["amount"]) * RATES.get(row["currency"], 1.0) * 100)
        except ValueError:
            continue
        yield row["id"], placed.date().isoformat(), cents, row["status"]
