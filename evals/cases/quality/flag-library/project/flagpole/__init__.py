import os

from flagpole.rules import decide
from flagpole.source import Source


class Flags:
    def __init__(self, path):
        self._source = Source(path)

    def enabled(self, name, user):
        forced = os.environ.get("FLAG_" + name.upper().replace("-", "_"))
        if forced is not None:
            return forced == "1"
        return decide(self._source.current().get(name, {}), user)
