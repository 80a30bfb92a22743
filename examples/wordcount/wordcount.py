"""Count the words on standard input."""

import re
import sys


def words(text):
    return re.findall(r"\w+(?:'\w+)*", text.lower())


if __name__ == "__main__":
    print(len(words(sys.stdin.read())))
