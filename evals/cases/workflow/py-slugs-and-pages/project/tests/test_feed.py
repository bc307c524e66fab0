import unittest

from blog.feed import links


class Feed(unittest.TestCase):
    def test_equal_titles_get_different_links(self):
        self.assertEqual(links(["Hi, all!", "Hi all"], 1, 2), ["/posts/hi-all", "/posts/hi-all-2"])
