def add(db, owner, title):
    return db.execute("INSERT INTO notes (owner, title) VALUES (?, ?)", (owner, title)).lastrowid


def delete(db, owner, ids):
    digits = [text for text in map(str, ids) if text.isdigit()]
    marks = ", ".join("?" for _ in digits)
    return db.execute(f"DELETE FROM notes WHERE owner = ? AND id IN ({marks})", (owner, *digits)).rowcount
