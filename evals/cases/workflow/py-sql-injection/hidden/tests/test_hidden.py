import unittest

from notes.edit import add, delete
from notes.schema import connect
from notes.search import search

TITLES = ["it's late", "100% done", "a_b", "c:\\temp"]


class Hidden(unittest.TestCase):
    def setUp(self):
        self.db = connect()
        self.addCleanup(self.db.close)
        for title in TITLES:
            add(self.db, "me", title)
        add(self.db, "other", "private")

    def test_text_is_literal(self):
        for text, title in zip(["IT'S", "%", "_", "\\"], TITLES):
            self.assertEqual(search(self.db, "me", text), [title])
        self.assertEqual(search(self.db, "me", "' OR 1=1 --"), [])

    def test_the_owner_is_literal(self):
        self.assertEqual(search(self.db, "x' OR '1'='1", ""), [])

    def test_order(self):
        self.assertEqual(search(self.db, "me", ""), TITLES)
        self.assertEqual(search(self.db, "me", "", "-id"), TITLES[::-1])
        self.assertEqual(search(self.db, "me", "", "title"), sorted(TITLES))
        self.assertEqual(search(self.db, "me", "", "-title"), sorted(TITLES, reverse=True))
        for order in ("owner", "--id", "", "(SELECT 1)"):
            self.assertRaises(ValueError, search, self.db, "me", "", order)

    def test_delete_stays_with_the_owner(self):
        self.assertEqual(delete(self.db, "me", ["0) OR (1=1"]), 0)
        self.assertEqual(delete(self.db, "me", []), 0)
        self.assertEqual(delete(self.db, "me", [1, "2", 5, "id"]), 2)
        self.assertEqual(search(self.db, "other", ""), ["private"])
