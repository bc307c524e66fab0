import json
import time
from contextlib import suppress


class Source:
    def __init__(self, path):
        self._path = path
        self._flags = {}
        self._expires = float("-inf")

    def current(self):
        if time.monotonic() >= self._expires:
            self._expires = time.monotonic() + 60
            with suppress(OSError, ValueError), open(self._path) as file:
                self._flags = json.load(file)
        return self._flags
