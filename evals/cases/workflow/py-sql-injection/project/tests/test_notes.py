import unittest

from notes.edit import add, delete
from notes.schema import connect
from notes.search import search


class Notes(unittest.TestCase):
    def test_add_search_delete(self):
        db = connect()
        self.addCleanup(db.close)
        note = add(db, "me", "Buy milk")
        self.assertEqual(search(db, "me", "MILK"), ["Buy milk"])
        self.assertEqual(delete(db, "me", [note]), 1)
