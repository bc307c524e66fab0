from retrying.errors import HttpError


def wait_after(failures, error, base, cap):
    """Seconds to wait after so many failures. The server's own figure is not capped."""
    if isinstance(error, HttpError) and error.retry_after is not None:
        return error.retry_after
    return min(base * 2 ** (failures - 1), cap)
