import unittest

from flagpole.rules import decide


class Lists(unittest.TestCase):
    def test_listed_users(self):
        flag = {"allow": [1, 2], "deny": [2]}
        self.assertTrue(decide(flag, 1))
        self.assertFalse(decide(flag, 2))
