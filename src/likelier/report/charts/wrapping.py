"""Text broken into lines that fit, so that no name is ever cut."""

import re
import unicodedata
import warnings
from functools import cache

from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

MISSING_GLYPHS = "Glyph|Matplotlib currently does not support"  # how Matplotlib's warnings start
_OTHER_SCRIPTS = ["Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"]
_OTHER_SCRIPTS += ["Arial Unicode MS", "WenQuanYi Zen Hei"]
_WORDS = re.compile(r"[^ _/-]*[ _/-]*")  # each with what a line may end in


@cache
def fonts() -> list[str]:
    """Matplotlib's own font, and then any that are installed for other scripts."""
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in _OTHER_SCRIPTS if name in installed), "sans-serif"]


def wrapped(text: str, inches: float, size: float, bold: bool = False) -> str:
    """The text in lines of at most this width. A word is split only if it is wider than a line."""
    lines = []
    for paragraph in text.split("\n"):
        line, used = "", 0.0
        for word in _WORDS.findall(paragraph):
            for piece in [word] if width_of(word, size, bold) <= inches else _letters(word):
                if line and used + width_of(piece.rstrip(), size, bold) > inches:
                    lines.append(line.rstrip())
                    line, used = "", 0.0
                line, used = line + piece, used + width_of(piece, size, bold)
        lines.append(line)
    return "\n".join(lines)


def width_of(text: str, size: float, bold: bool = False) -> float:
    """In inches. It errs on the wide side, since a reader's own fonts may draw the text."""
    return sum(_ems(character, bold) for character in text) * size / 72


def _letters(word: str) -> list[str]:
    """Each character, with the vowel signs and accents that belong to it."""
    letters: list[str] = []
    for character in word:
        if letters and unicodedata.category(character).startswith("M"):
            letters[-1] += character
        else:
            letters.append(character)
    return letters


@cache
def _ems(character: str, bold: bool) -> float:
    font = FontProperties(family=fonts(), weight="bold" if bold else "normal", size=1)

    def measured(text: str) -> float:
        return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", MISSING_GLYPHS)
        # Between two bars, so that the room beside its ink counts too.
        return measured(f"|{character}|") - measured("||")
