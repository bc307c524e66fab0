def wait_after(failures, error, base, cap):
    """Seconds to wait after so many failures, never more than cap."""
    return min(getattr(error, "retry_after", None) or base * 2**failures, cap)
