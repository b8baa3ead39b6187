"""Labels as names: one name for the ways in which people type it."""

import re
import unicodedata
from typing import Any

import narwhals as nw
import polars as pl

from likelier.data.sources.engines import Table, has_patterns, stripped
from likelier.data.words import EMPTY

_INVISIBLE = re.compile("[\0\u200b\ufeff]")


def name_of(label: Any) -> str:
    """A label as text, which is empty for an empty cell."""
    if isinstance(label, float):
        return "" if label != label else f"{label!r}".removesuffix(".0")
    text = "" if label is None else _INVISIBLE.sub("", str(label))
    return unicodedata.normalize("NFC", text).strip()


def folded(name: str) -> str:
    """What stays of a name whatever its case and spacing, and whether 1 is saved as 1.0."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return re.sub(r"^(\d+)\.0+$", r"\1", plain)


def as_names(labels: pl.Series) -> pl.Series:
    """A column of labels of any type, as names."""
    if labels.dtype.is_integer():
        return labels.cast(pl.String).fill_null("")
    distinct = labels.unique().drop_nulls()
    names = list(map(name_of, distinct))
    if labels.dtype == pl.String and not labels.has_nulls() and names == distinct.to_list():
        return labels
    if not names:
        return pl.repeat("", len(labels), eager=True).alias(labels.name)
    return labels.replace_strict(distinct, names, default="", return_dtype=pl.String)


def respelled(lines: pl.DataFrame, key: str) -> tuple[pl.DataFrame, list[str]]:
    """Each experiment's commonest spelling of each name, and the spellings that gave way."""
    forms = {name: folded(name) for name in lines[key].unique()}
    if len({*forms.values()}) == len(forms):
        return lines, []
    by = ["by"] if "by" in lines else []
    ranked = lines.with_columns(
        form=pl.col(key).replace_strict(forms),
        uses=pl.col("units" if "units" in lines else "rows").sum().over(*by, key),
    )
    commonest = pl.col(key).sort_by("uses", key, descending=[True, False]).first()
    names = ranked.select(commonest.over(*by, "form")).to_series()
    return lines.with_columns(names), sorted(lines[key].filter(lines[key] != names).unique())


def unit_id(table: Table) -> nw.Expr:
    """A table's `unit` in text: null where empty. Leading zeros count, and a final .0 does not."""
    text = whole = stripped("unit", table)
    if has_patterns(table):
        is_float = text.str.contains("^[0-9]+[.]0$")
        whole = nw.when(is_float).then(text.str.replace_all("[.]0$", "")).otherwise(text)
    return nw.when(~text.str.to_lowercase().is_in(EMPTY)).then(whole)
