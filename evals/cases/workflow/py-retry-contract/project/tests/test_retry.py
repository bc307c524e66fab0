import unittest
from unittest.mock import Mock

from retrying.retry import retry


class Retry(unittest.TestCase):
    def test_a_dropped_connection_is_retried(self):
        self.assertEqual(retry(Mock(side_effect=[ConnectionError(), "ok"]), sleep=Mock()), "ok")

    def test_a_bug_is_not(self):
        self.assertRaises(KeyError, retry, Mock(side_effect=[KeyError(), "ok"]), sleep=Mock())
