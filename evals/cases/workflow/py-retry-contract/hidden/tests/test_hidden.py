import unittest
from unittest.mock import Mock

from retrying.errors import HttpError
from retrying.retry import retry


def waits(errors, **options):
    slept = []
    retry(Mock(side_effect=[*errors, "ok"]), attempts=len(errors) + 1, sleep=slept.append, **options)
    return slept


class Hidden(unittest.TestCase):
    def test_waits_double_up_to_the_cap(self):
        self.assertEqual(waits([TimeoutError()] * 7), [1, 2, 4, 8, 16, 30, 30])
        self.assertEqual(waits([ConnectionResetError()] * 3, base=3, cap=10), [3, 6, 10])

    def test_retry_after_replaces_one_wait(self):
        self.assertEqual(waits([HttpError(429, 90), HttpError(500, 0), HttpError(599)]), [90, 0, 4])

    def test_the_last_error_is_raised_without_a_wait(self):
        errors, slept = [TimeoutError(), TimeoutError(), TimeoutError()], []
        with self.assertRaises(TimeoutError) as caught:
            retry(Mock(side_effect=[*errors, "ok"]), sleep=slept.append)
        self.assertIs(caught.exception, errors[2])
        self.assertEqual(slept, [1, 2])

    def test_other_errors_are_raised_at_once(self):
        for error in (FileNotFoundError(), HttpError(404, 1), HttpError(600), KeyError()):
            self.assertRaises(type(error), waits, [error])

    def test_attempts_below_one(self):
        action = Mock()
        self.assertRaises(ValueError, retry, action, attempts=0)
        action.assert_not_called()
