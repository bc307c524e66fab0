import time

from retrying.backoff import wait_after
from retrying.errors import is_transient


def retry(action, attempts=3, base=1, cap=60, sleep=time.sleep):
    """Call action, and then again up to `attempts` more times."""
    for failures in range(1, attempts + 2):
        try:
            return action()
        except Exception as error:
            if not is_transient(error):
                raise
            sleep(wait_after(failures, error, base, cap))
    raise RuntimeError("gave up")
