"""Rows among the data that are no data: blanks, comments, footers, repeated headers and totals."""

import polars as pl

from likelier.validation import words_of

_WORD = "totals?|totaal|totale|gesamt(ergebnis)?|summe"
# Of small letters with no space around them, in the syntax that all engines share.
TOTAL = f"^((grand |sub[ -]?)?({_WORD})( ?[:(].*| for .*| g.n.ral)?|.* total)$"
AVERAGE = "^(average|avg|mean):?$"
_STEMS = ["tota", "gesamt", "summe", "average"]


def stray_rows(batch: pl.DataFrame, lacks_outcome: pl.Series, labels: dict[str, str]) -> pl.Series:
    """The places of the rows that hold neither an outcome nor a unit that lacks one."""
    variant = batch[labels["variant"]]
    known = variant.filter(~lacks_outcome).unique().implode()
    places = (lacks_outcome & ~variant.is_in(known).fill_null(False)).arg_true()
    rows, first = _texts(batch[places]), pl.first()
    names = [labels[key] for key in ("variant", "unit") if key in labels]
    is_prose = (pl.sum_horizontal(pl.all() != "") == 1) & first.str.contains(r"\s|^```")
    is_rule = pl.concat_str(pl.all()).str.contains("^[-+:= ]{6,}$")
    is_header = _column(names[0]) == variant.name.lower()
    is_nobody = pl.all_horizontal(_column(name) == "" for name in names)
    is_stray = is_nobody | is_header | is_rule | (is_prose & first.is_unique())
    return places.filter(rows.select(is_stray).to_series())


def other_header(rows: pl.DataFrame, labels: dict[str, str]) -> int | None:
    """The place of a row that heads the variants again, but not the other columns in use."""
    texts = _texts(rows).select(map(_column, {*labels.values()}))
    again = texts.with_row_index("\0").filter(
        _column(labels["variant"]) == labels["variant"].lower()
    )
    for place, *cells in again.rows():
        if [*map(words_of, cells)] != [*map(words_of, texts.columns)]:
            return int(place)
    return None


def comments(sheet: pl.DataFrame, labels: dict[str, str]) -> pl.Series:
    """The places of the rows that start with # and a space, unless most do."""
    first = sheet.to_series()
    places = first.str.starts_with("# ").arg_true()
    if first.name != labels["variant"]:
        return places if 2 * len(places) < len(sheet) else places.clear()
    # A variant may be named "# 1".
    return places.filter(first[places].str.contains(r"^# \D") & first[places].is_unique())


def total_rows(sheet: pl.DataFrame, labels: dict[str, str]) -> pl.Series:
    """The places of totals among rows of units. A word that many rows have is data."""
    variant = sheet[labels["variant"]]
    first = [] if sheet.columns[0] in labels.values() else sheet.columns[:1]
    owners = [labels[key] for key in ("variant", "unit") if key in labels]
    marked = variant.is_null() | (variant == "")
    for name in [*first, *owners]:
        marked |= sheet[name].str.contains_any(_STEMS, ascii_case_insensitive=True)
    if (places := marked.arg_true()).is_empty():
        return places
    either, own = f"{TOTAL}|{AVERAGE}", _column(variant.name)
    patterns = dict.fromkeys(first, TOTAL) | dict.fromkeys(owners, either)
    word = pl.coalesce(
        pl.when(_column(x).str.contains(y)).then(_column(x)) for x, y in patterns.items()
    )
    is_rare = pl.struct(word=word, variant=own).is_unique() | word.str.contains("^(sub|grand )")
    is_unnamed = (own == "") & pl.any_horizontal(pl.all().str.contains(either))
    return places.filter(
        _texts(sheet[places]).select((word.is_not_null() & is_rare) | is_unnamed).to_series()
    )


def first_words(rows: pl.DataFrame) -> list[str]:
    """How each row that is not blank begins."""
    texts = _texts(rows, lower=False)
    words = texts.select(pl.coalesce(pl.when(x != "").then(x) for x in map(_column, texts.columns)))
    return words.to_series().drop_nulls().str.head(40).to_list()


def _texts(rows: pl.DataFrame, lower: bool = True) -> pl.DataFrame:
    plain = rows.drop(
        pl.selectors.nested()
        | pl.selectors.object()
        | pl.selectors.duration()
        | pl.selectors.binary()
    )
    text = pl.all().cast(pl.String).str.strip_chars().fill_null("").replace("NaN", "")
    return plain.select(text.str.to_lowercase() if lower else text)


def _column(name: str) -> pl.Expr:
    return pl.selectors.by_name(name).as_expr()
