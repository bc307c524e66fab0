ORDERS = {"id": "id", "-id": "id DESC", "title": "title", "-title": "title DESC"}


def search(db, owner, text, order="id"):
    if order not in ORDERS:
        raise ValueError(f"order must be one of {', '.join(ORDERS)}")
    rows = db.execute(
        f"SELECT title FROM notes WHERE owner = ? AND instr(lower(title), lower(?)) ORDER BY {ORDERS[order]}",
        (owner, text),
    )
    return [title for (title,) in rows]
