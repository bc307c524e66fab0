from collections import namedtuple

Page = namedtuple("Page", "items count previous next")


def paginate(items, number, size):
    if size < 1:
        raise ValueError("a page holds at least one item")
    count = max(1, (len(items) + size - 1) // size)
    if not 1 <= number <= count:
        raise IndexError(f"no page {number}")
    start = (number - 1) * size
    return Page(items[start : start + size], count, number - 1 or None, number + 1 if number < count else None)
