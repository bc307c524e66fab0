import re
import unicodedata

MAX_LENGTH = 20


def slugify(title):
    plain = "".join(c for c in unicodedata.normalize("NFD", title) if not unicodedata.combining(c))
    slug = re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")
    return slug[:MAX_LENGTH].rstrip("-") or "post"


def unique_slug(title, taken):
    slug = base = slugify(title)
    number = 1
    while slug in taken:
        number += 1
        suffix = f"-{number}"
        slug = base[: MAX_LENGTH - len(suffix)].rstrip("-") + suffix
    return slug
