import time

from retrying.backoff import wait_after
from retrying.errors import is_transient


def retry(action, attempts=3, base=1, cap=30, sleep=time.sleep):
    """Call action until it returns, at most `attempts` times in all."""
    if attempts < 1:
        raise ValueError("attempts must be at least 1")
    for failures in range(1, attempts + 1):
        try:
            return action()
        except Exception as error:
            if failures == attempts or not is_transient(error):
                raise
            sleep(wait_after(failures, error, base, cap))
