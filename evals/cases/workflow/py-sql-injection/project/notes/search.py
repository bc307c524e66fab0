def search(db, owner, text, order="id"):
    direction = "DESC" if order.startswith("-") else "ASC"
    rows = db.execute(
        f"SELECT title FROM notes WHERE owner = '{owner}' AND title LIKE '%{text}%' "
        f"ORDER BY {order.lstrip('-')} {direction}"
    )
    return [title for (title,) in rows]
