import unittest

from wordcount import words


class WordsTest(unittest.TestCase):
    def test_case_and_punctuation_are_dropped(self):
        self.assertEqual(words("Don't panic, DON'T."), ["don't", "panic", "don't"])

    def test_empty_text_has_no_words(self):
        self.assertEqual(words(""), [])
