import sqlite3
from pathlib import Path

from extract import read_rows
from transform import orders

db = sqlite3.connect("orders.db")
db.executescript(Path("sql/schema.sql").read_text())
Path("archive").mkdir(exist_ok=True)
for path in sorted(Path("inbox").glob("*.csv")):
    db.executemany("INSERT OR REPLACE INTO orders VALUES (?, ?, ?, ?)", orders(read_rows(path)))
    path.rename(Path("archive") / path.name)
db.commit()
for day, euros in db.execute(Path("sql/revenue.sql").read_text()):
    print(day, euros)
