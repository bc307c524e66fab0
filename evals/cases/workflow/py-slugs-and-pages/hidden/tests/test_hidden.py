import unittest

from blog.pages import paginate
from blog.slugs import slugify, unique_slug


class Slugs(unittest.TestCase):
    def test_accents_and_empty_titles(self):
        self.assertEqual(slugify("Crème BRÛLÉE"), "creme-brulee")
        self.assertEqual(slugify("?!"), "post")
        self.assertEqual(unique_slug("日本語", ["post"]), "post-2")

    def test_a_cut_leaves_no_hyphen(self):
        self.assertEqual(slugify("a" * 19 + " b"), "a" * 19)
        self.assertEqual(unique_slug("a" * 17 + " bb", ["a" * 17 + "-bb"]), "a" * 17 + "-2")

    def test_the_first_free_number_is_taken(self):
        self.assertEqual(unique_slug("Hi", ["hi", "hi-2", "hi-4"]), "hi-3")
        self.assertEqual(unique_slug("Hi", ["hi-2"]), "hi")

    def test_a_longer_number_cuts_more(self):
        taken = ["a" * 20] + ["a" * 18 + f"-{number}" for number in range(2, 10)]
        self.assertEqual(unique_slug("a" * 30, taken), "a" * 17 + "-10")


class Pages(unittest.TestCase):
    def test_every_page(self):
        self.assertEqual(paginate([1, 2, 3], 1, 2), ([1, 2], 2, None, 2))
        self.assertEqual(paginate([1, 2, 3], 2, 2), ([3], 2, 1, None))
        self.assertEqual(paginate([1, 2], 1, 2), ([1, 2], 1, None, None))
        self.assertEqual(paginate([], 1, 2), ([], 1, None, None))

    def test_bad_arguments(self):
        for number in (-1, 0, 3):
            self.assertRaises(IndexError, paginate, [1, 2, 3], number, 2)
        for size in (-1, 0):
            self.assertRaises(ValueError, paginate, [1, 2, 3], 1, size)
