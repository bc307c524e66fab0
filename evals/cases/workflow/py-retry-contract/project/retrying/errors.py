class HttpError(Exception):
    def __init__(self, status, retry_after=None):
        super().__init__(f"HTTP {status}")
        self.status = status
        self.retry_after = retry_after


def is_transient(error):
    """Network errors and server errors are worth another try."""
    if isinstance(error, HttpError):
        return error.status > 500
    return isinstance(error, OSError)
