from collections import namedtuple

Page = namedtuple("Page", "items count previous next")


def paginate(items, number, size):
    count = len(items) // size
    if number > count:
        raise IndexError(f"no page {number}")
    start = (number - 1) * size
    return Page(items[start : start + size], count, number - 1 or None, number + 1)
