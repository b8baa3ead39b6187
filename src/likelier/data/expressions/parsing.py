"""From an expression's text to its tree, and errors that point at the place."""

import sqlglot
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

from likelier.errors import InputError
from likelier.validation import find_name, words_of

MOST_CHARACTERS = 20_000
_OPENING = "where "  # so that a column named load or show begins no statement


def parse(text: str) -> exp.Expr:
    """The tree of one SQL expression."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"An expression has over {MOST_CHARACTERS:,} characters, which is the limit."
        )
    try:
        trees = Dialect().parse_into(exp.Where, _OPENING + text)
    except sqlglot.ParseError as error:
        found = next(iter(error.errors), {})
        where = max(found.get("col", 0) - len(found.get("highlight") or "") - len(_OPENING), 0)
        cause = f"it cannot be read at {found.get('highlight') or text!r}."
        raise fault(
            text, f"{cause} A name with spaces or signs takes double quotes.", where
        ) from None
    except sqlglot.TokenError:
        raise fault(text, "a quote is never closed.") from None
    except RecursionError:
        raise fault(text, "it is nested too deeply.") from None
    if len(trees) != 1 or not (trees[0] and trees[0].this):
        raise fault(text, "there must be one expression.")
    tree: exp.Expr = trees[0].this
    return tree


def divided(text: str, columns: list[str]) -> tuple[str | None, str | None]:
    """Of the conditions that AND joins, those that name only these columns, and the others."""
    tree, known = parse(text).unnest(), set(map(words_of, columns))
    own, others = list[exp.Expr](), list[exp.Expr]()
    for part in tree.flatten() if isinstance(tree, exp.And) else [tree]:
        names = {words_of(column_name(each)) for each in part.find_all(exp.Column)}
        (own if names <= known else others).append(part)
    if own and others:
        return exp.and_(*own).sql(), exp.and_(*others).sql()
    return (text, None) if own else (None, text)


def check_names(text: str, columns: list[str]) -> None:
    """Refuse an expression that names anything but these columns."""
    for node in parse(text).find_all(exp.Column):
        find_column(text, node, columns)


def find_column(text: str, node: exp.Column, columns: list[str]) -> str:
    """The column that a name in an expression means."""
    try:
        return find_name(column_name(node), columns, "column")
    except InputError as error:
        is_value = node.arg_key != "this" and isinstance(node.parent, exp.EQ | exp.NEQ | exp.In)
        hint = " Text takes single quotes." if is_value else ""
        raise fault(text, f"{error}{hint}", start_of(node)) from None


def column_name(column: exp.Column) -> str:
    """A dot is part of the name, as in properties.value."""
    return ".".join(part.name for part in column.parts)


def start_of(node: exp.Expr) -> int | None:
    """Where a node begins in the text, if that is known."""
    return min(
        (x.meta["start"] - len(_OPENING) for x in node.walk() if "start" in x.meta), default=None
    )


def fault(text: str, cause: str, start: int | None = None) -> InputError:
    """The error for a wrong expression."""
    shown = text if len(text) <= 200 else f"{text[:200]}…"
    place = "" if start is None else f", at character {start + 1}"
    return InputError(f'In "{shown}"{place}: {cause[0].lower()}{cause[1:]}')
