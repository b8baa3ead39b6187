"""The command as it was typed, to be shown again."""

import shlex
import sys

from likelier.passwords import without_secrets


def typed_words() -> list[str]:
    """Its arguments, without any password."""
    return [without_secrets(word) for word in sys.argv[1:]]


def again(words: list[str]) -> str:
    """A command with these arguments, which can be copied into a shell."""
    return shlex.join(["likelier", *words])
