def add(db, owner, title):
    return db.execute("INSERT INTO notes (owner, title) VALUES (?, ?)", (owner, title)).lastrowid


def delete(db, owner, ids):
    listed = ", ".join(map(str, ids))
    return db.execute("DELETE FROM notes WHERE owner = ? AND id IN (" + listed + ")", (owner,)).rowcount
