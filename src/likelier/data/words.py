"""Words that people write for yes, for no, and for an empty cell."""

UNNAMED = [
    "",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "nan",
    "null",
    r"\n",
    "(null)",
    "(not set)",
    "undefined",
]
EMPTY = [*UNNAMED, "none", "-", "--"]  # these last can be a variant's name
NO_TEXT = [word for word in UNNAMED if word != "na"]  # which may be North America
# With the words that Excel writes in other languages.
YES = ["true", "t", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "vero", "sim"]
NO = ["false", "f", "no", "n", "falsch", "nein", "faux", "non", "falso", "não"]
WORDS = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0) | dict.fromkeys(EMPTY)
