import zlib


def bucket(user):
    return zlib.crc32(str(user).encode()) % 100


def decide(flag, user):
    if user in flag.get("deny", ()):
        return False
    if user in flag.get("allow", ()):
        return True
    return bucket(user) < flag.get("percent", 0)
