import re

MAX_LENGTH = 20


def slugify(title):
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:MAX_LENGTH]


def unique_slug(title, taken):
    slug = slugify(title)
    return slug + "-2" if slug in taken else slug
