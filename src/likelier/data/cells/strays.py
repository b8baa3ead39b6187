"""Rows among the data that are no data: blanks, comments, footers, repeated headers and totals."""

import polars as pl

_WORD = r"(?:grand |sub[ -]?)?totals?|totaal|totale|gesamt|summe|average"
_TOTAL = rf"(?i)^\s*(?:{_WORD}):?\s*$"
# These are fair names too, so only the figures can show that they mark a total.
_MAYBE_TOTAL = r"(?i)^\s*(?:all|overall|sum|(?:all|totals?)\b.*|.*\stotal):?\s*$"
_STEMS = ["tota", "gesamt", "sum", "average", "all"]


def stray_rows(batch: pl.DataFrame, lacks_outcome: pl.Series, labels: dict[str, str]) -> pl.Series:
    """The places of the rows that hold neither an outcome nor a unit that lacks one."""
    variant = batch[labels["variant"]]
    known = variant.filter(~lacks_outcome).unique().implode()
    places = (lacks_outcome & ~variant.is_in(known).fill_null(False)).arg_true()
    rows = _texts(batch[places].select(x for x in batch.columns if not batch[x].dtype.is_nested()))
    names = [labels[key] for key in ("variant", "unit") if key in labels]
    first = pl.first()
    is_prose = (pl.sum_horizontal(pl.all() != "") == 1) & first.str.contains(r"\s|^```")
    is_remark = (is_prose | first.str.starts_with("# ")) & first.is_unique()
    is_header = _column(names[0]).str.to_lowercase() == names[0].lower()
    is_nobody = pl.all_horizontal(_column(name) == "" for name in names)
    return places.filter(rows.select(is_nobody | is_header | is_remark).to_series())


def total_rows(sheet: pl.DataFrame, labels: dict[str, str], used: list[str]) -> pl.Series:
    """The places of totals among rows of units. A word that recurs in a variant is data."""
    variant = sheet[labels["variant"]]
    first = [] if sheet.columns[0] in used else sheet.columns[:1]
    names = [*first, *(labels[key] for key in ("variant", "unit") if key in labels)]
    marked = variant.is_null() | (variant == "")
    for name in names:
        marked |= sheet[name].str.contains_any(_STEMS[:-1], ascii_case_insensitive=True)
    places = marked.arg_true()
    if places.is_empty():
        return places
    rows, own = _texts(sheet[places]), _column(variant.name)
    word = pl.coalesce(pl.when(x.str.contains(_TOTAL)).then(x) for x in map(_column, names))
    is_total = word.is_not_null() & pl.struct(word=word, variant=own).is_unique()
    anywhere = pl.any_horizontal(pl.all().str.contains(f"{_TOTAL}|^totals?\\b"))
    return places.filter(rows.select(is_total | ((own == "") & anywhere)).to_series())


def total_marks(batch: pl.DataFrame) -> pl.Series:
    """For rows of totals: 2 where a cell says that the row adds up others, and 1 where it may."""
    marks = pl.zeros(len(batch), pl.Int8, eager=True)
    for column in batch.select(pl.selectors.string()):
        places = column.str.contains_any(_STEMS, ascii_case_insensitive=True).arg_true()
        cells = column[places]
        own = 2 * cells.str.contains(_TOTAL).cast(pl.Int8)
        own = own.clip(cells.str.contains(_MAYBE_TOTAL).cast(pl.Int8)).clip(marks[places])
        marks = marks.scatter(places, own)
    return marks


def first_words(rows: pl.DataFrame) -> list[str]:
    """How each row that is not blank begins."""
    texts = _texts(rows.select(x for x in rows.columns if not rows[x].dtype.is_nested()))
    words = texts.select(pl.coalesce(pl.when(x != "").then(x) for x in map(_column, texts.columns)))
    return words.to_series().drop_nulls().str.head(40).to_list()


def _texts(rows: pl.DataFrame) -> pl.DataFrame:
    readable = rows.select(pl.all().cast(pl.String, strict=False))
    return readable.select(pl.all().str.strip_chars().fill_null("").replace("NaN", ""))


def _column(name: str) -> pl.Expr:
    return pl.selectors.by_name(name).as_expr()
