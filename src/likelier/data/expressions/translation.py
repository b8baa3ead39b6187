"""An SQL tree, as a Narwhals expression that gives the same answer in every engine.

A file's cells have no types, so each column is read as what its use calls for: beside 100 as a
number, beside 'DE' as text, and beside '2025-03-01' as a time. A time is its seconds since 1970.
"""

import operator
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import reduce, singledispatchmethod
from typing import Protocol

import narwhals as nw
from sqlglot import exp

from likelier.data.expressions.parsing import fault, find_column, start_of
from likelier.data.glance import Kind
from likelier.data.sources.engines import whole_part
from likelier.data.words import NO_TEXT, UNNAMED, WORDS
from likelier.errors import InputError

_DAY = 86_400
_SECONDS = {"second": 1, "minute": 60, "hour": 3_600, "day": _DAY, "week": 7 * _DAY}
_MOST_STEPS = 50_000
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")
_COMPARISONS = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
}
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not)
_CHOICES = (exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Least, exp.Greatest)
_CALENDAR = ("year", "month", "day", "hour")
_ALLOWED = (
    "An expression may have comparisons, and, or, not, in, between, like, is null, arithmetic, "
    "case, cast, dates and the functions coalesce, nullif, least, greatest, abs, floor, ceil, "
    "ln, sqrt, lower, upper, date and extract."
)


class Inputs(Protocol):
    """The columns that an expression may name."""

    columns: list[str]

    def kind_of(self, column: str) -> Kind:
        """What its cells hold."""

    def is_written(self, column: str) -> bool:
        """Whether its cells are stored as text."""

    def read(self, column: str, kind: Kind) -> nw.Expr:
        """Its cells, as one kind. A time is a timestamp."""

    def seconds(self, column: str) -> nw.Expr:
        """Its times, as whole seconds since 1970."""


class Translation:
    """Turns each node into an expression of the kind that is asked for."""

    def __init__(self, text: str, inputs: Inputs) -> None:
        self._text, self._inputs, self._steps = text, inputs, 0

    def kind(self, node: exp.Expr) -> Kind:
        """What a node gives. A condition is a number: one or zero."""
        node = node.unnest()
        if isinstance(node, exp.Column):
            return self._inputs.kind_of(self._column(node))
        if isinstance(node, _CHOICES):
            return self._common(_outcomes(node))
        if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES):
            return "time"
        if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEXT_TYPES):
            return "text"
        if isinstance(node, exp.Date) or (node.is_string and _DATE.fullmatch(node.name)):
            return "time"
        if isinstance(node, exp.Add | exp.Sub):
            is_moved = not self._is_gap(node) and "time" in map(self.kind, node.iter_expressions())
            return "time" if is_moved else "number"
        return "text" if node.is_string or isinstance(node, exp.Lower | exp.Upper) else "number"

    def value(self, node: exp.Expr, kind: Kind = "number") -> nw.Expr:
        """A node, as a number, as text or as a time."""
        node, self._steps = node.unnest(), self._steps + 1
        if self._steps > _MOST_STEPS:
            raise fault(self._text, "it is nested too deeply.")
        adapts = isinstance(node, (exp.Column, exp.Literal, exp.Null, *_CHOICES))
        if not adapts and (own := self.kind(node)) != kind:
            raise self._fault(node, f"{node.sql()} is {_a(own)}, where {_a(kind)} is needed.")
        if isinstance(node, _CONDITIONS):
            return self.condition(node).cast(nw.Int32).cast(nw.Float64)
        return self._value(node, kind)

    def condition(self, node: exp.Expr) -> nw.Expr:
        """A node, as true or false. As in SQL, it is null where an empty cell leaves it open."""
        node = node.unnest()
        if isinstance(node, exp.And | exp.Or):
            join = operator.and_ if isinstance(node, exp.And) else operator.or_
            return reduce(join, map(self.condition, node.flatten()))
        if isinstance(node, exp.Not):
            return ~self.condition(node.this)
        if not isinstance(node, exp.Predicate):
            return self.value(node) != 0
        holds = self._predicate(node)
        return ~holds if node.args.get("negate") else holds

    def _predicate(self, node: exp.Expr) -> nw.Expr:
        if isinstance(node, exp.EQ | exp.NEQ) and _is_nothing(node.expression):
            is_empty = self.value(node.this, "text").is_null()
            return is_empty if isinstance(node, exp.EQ) else ~is_empty
        if compare := _COMPARISONS.get(type(node)):  # type: ignore[arg-type]
            first, second = self._compared(node, [node.expression])
            return compare(first, second)  # type: ignore[no-any-return]
        if isinstance(node, exp.Between):
            value, low, high = self._compared(node, [node.args["low"], node.args["high"]])
            return (value >= low) & (value <= high)
        if isinstance(node, exp.In) and node.expressions:
            value, *others = self._compared(node, node.expressions)
            return _any([value == other for other in others])
        if isinstance(node, exp.Like | exp.ILike) and node.expression.is_string:
            return self._like(node.this, node.expression.name, isinstance(node, exp.ILike))
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean):
            holds = self.condition(node.this)
            return (holds if node.expression.this else ~holds).fill_null(False)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            return self._is_null(node.this.unnest())
        raise self._unknown(node)

    def _compared(self, node: exp.Expr, others: list[exp.Expr]) -> list[nw.Expr]:
        operands = [node.this, *others]
        if any(isinstance(each, exp.Null) for each in operands):
            raise self._fault(node, "nothing is equal to null. Write is null, or is not null.")
        if isinstance(node.this, exp.Predicate):
            raise self._fault(node, "one comparison follows another. Join them with and.")
        kind = self._common(operands, is_ordered=not isinstance(node, exp.EQ | exp.NEQ | exp.In))
        return [self.value(each, kind) for each in operands]

    def _common(self, nodes: Iterable[exp.Expr], is_ordered: bool = True) -> Kind:
        """The kind in which nodes meet. What is written out says more than a column does."""
        nodes = [x.unnest() for x in nodes if not isinstance(x, exp.Null)]
        columns = [self._column(x) for x in nodes if isinstance(x, exp.Column)]
        # Quotes do not make text of a number or a date. Only equality can do without knowing that.
        if quoted := [x.name for x in nodes if x.is_string and self.kind(x) == "text"]:
            for column in columns:
                kind, is_typed = self._inputs.kind_of(column), not self._inputs.is_written(column)
                are_numbers = kind == "number" and all(map(_is_plain_number, quoted))
                if kind != "text" and (is_ordered or is_typed or are_numbers):
                    return kind
        kinds = {self.kind(x) for x in nodes if not isinstance(x, exp.Column)}
        kinds = kinds or set(map(self._inputs.kind_of, columns))
        return "text" if "text" in kinds else "time" if "time" in kinds else "number"

    def _is_null(self, node: exp.Expr) -> nw.Expr:
        if isinstance(node, exp.Column) and self._inputs.is_written(name := self._column(node)):
            return self._inputs.read(name, "text").fill_null("").str.to_lowercase().is_in(UNNAMED)
        return self.value(node, self.kind(node)).is_null()

    def _like(self, node: exp.Expr, pattern: str, ignores_case: bool) -> nw.Expr:
        text = self.value(node, "text")
        if ignores_case:
            text, pattern = text.str.to_lowercase(), pattern.lower()
        wild = {"%": "(.|\n)*", "_": "(.|\n)"}
        signs = (
            wild.get(x) or (f"\\{x[-1]}" if x[-1] in "\\.^$*+?()[]{}|" else x[-1])
            for x in re.findall(r"\\?.", pattern, re.DOTALL)
        )
        return text.str.contains(f"^{''.join(signs)}$")

    @singledispatchmethod
    def _value(self, node: exp.Expr, kind: Kind) -> nw.Expr:
        raise self._unknown(node)

    @_value.register
    def _of_column(self, node: exp.Column, kind: Kind) -> nw.Expr:
        name = self._column(node)
        return self._inputs.seconds(name) if kind == "time" else self._inputs.read(name, kind)

    @_value.register
    def _of_literal(self, node: exp.Literal, kind: Kind) -> nw.Expr:
        if kind == "text":
            return nw.lit(node.name)
        try:
            if kind == "number":
                return nw.lit(float(WORDS.get(node.name.lower(), node.name)), nw.Float64)  # type: ignore[arg-type]
            time = datetime.fromisoformat(node.name)
        except (ValueError, TypeError):
            like = "a number" if kind == "number" else "a time like '2025-03-31 14:05'"
            raise self._fault(node, f"{node.sql()} is not {like}.") from None
        return nw.lit(time.replace(tzinfo=time.tzinfo or UTC).timestamp(), nw.Float64)

    @_value.register
    def _of_constant(self, node: exp.Null | exp.Boolean, kind: Kind) -> nw.Expr:
        number = float(node.this) if isinstance(node, exp.Boolean) else None
        return nw.lit(number, nw.String if kind == "text" else nw.Float64)

    @_value.register
    def _of_sum(self, node: exp.Add | exp.Sub, kind: Kind) -> nw.Expr:
        if self._is_gap(node):
            return (self.value(node.this, "time") - self.value(node.expression, "time")) / _DAY
        read = self._time_or_length if kind == "time" else self.value
        first, second = read(node.this), read(node.expression)
        return first + second if isinstance(node, exp.Add) else first - second

    @_value.register
    def _of_product(self, node: exp.Mul | exp.Div | exp.Mod, kind: Kind) -> nw.Expr:
        first, second = self.value(node.this), self.value(node.expression)
        if isinstance(node, exp.Mul):
            return first * second
        second = nw.when(second != 0).then(self.value(node.expression))
        if isinstance(node, exp.Div):
            return first / second
        rest = self.value(node.this).abs() - second.abs() * _floor((first / second).abs())
        return nw.when(first < 0).then(rest * -1).otherwise(rest)

    @_value.register
    def _of_number(
        self, node: exp.Neg | exp.Abs | exp.Floor | exp.Ceil | exp.Ln | exp.Sqrt, kind: Kind
    ) -> nw.Expr:
        functions: dict[type, Callable[[nw.Expr], nw.Expr]] = {
            exp.Neg: lambda x: x * -1,
            exp.Abs: nw.Expr.abs,
            exp.Floor: _floor,
            exp.Ceil: lambda x: _floor(x * -1) * -1,
            exp.Ln: lambda x: nw.when(x > 0).then(self.value(node.this)).log(),
            exp.Sqrt: lambda x: nw.when(x >= 0).then(self.value(node.this)) ** 0.5,
        }
        if len([*node.iter_expressions()]) > 1:
            raise self._unknown(node)
        return functions[type(node)](self.value(node.this))

    @_value.register
    def _of_text(self, node: exp.Lower | exp.Upper, kind: Kind) -> nw.Expr:
        text = self.value(node.this, "text").str
        return text.to_lowercase() if isinstance(node, exp.Lower) else text.to_uppercase()

    @_value.register
    def _of_case(self, node: exp.Case | exp.If, kind: Kind) -> nw.Expr:
        is_case = isinstance(node, exp.Case)
        chosen = self.value(node.args.get("default" if is_case else "false") or exp.Null(), kind)
        for branch in reversed(node.args["ifs"] if is_case else [node]):
            test = branch.this
            if is_case and node.this:
                test = exp.EQ(this=node.this.copy(), expression=test.copy())
            outcome = self.value(branch.args["true"], kind)
            chosen = nw.when(self.condition(test)).then(outcome).otherwise(chosen)
        return chosen

    @_value.register
    def _of_several(
        self, node: exp.Coalesce | exp.Least | exp.Greatest | exp.Nullif, kind: Kind
    ) -> nw.Expr:
        values = [self.value(each, kind) for each in _outcomes(node)]
        if isinstance(node, exp.Coalesce):
            return nw.coalesce(values)
        if isinstance(node, exp.Nullif):
            return nw.when((values[0] != values[1]).fill_null(True)).then(
                self.value(node.this, kind)
            )
        # Engines disagree on an empty value among the others, so it makes the answer empty.
        extreme = nw.min_horizontal if isinstance(node, exp.Least) else nw.max_horizontal
        is_empty = _any([self.value(each, kind).is_null() for each in _outcomes(node)])
        return nw.when(~is_empty).then(extreme(values))

    @_value.register
    def _of_cast(self, node: exp.Cast | exp.Date, kind: Kind) -> nw.Expr:
        if isinstance(node, exp.Date) or node.to.is_type("date"):
            return _floor(self.value(node.this or exp.Null(), "time") / _DAY) * _DAY
        value = self.value(node.this, kind)
        if node.to.is_type(*exp.DataType.INTEGER_TYPES):
            return _floor(value + 0.5)
        return value

    @_value.register
    def _of_calendar(
        self, node: exp.Extract | exp.Year | exp.Month | exp.Day, kind: Kind
    ) -> nw.Expr:
        is_extract = isinstance(node, exp.Extract)
        part, time = (node.name.lower(), node.expression) if is_extract else (node.key, node.this)
        if part == "dow":  # 1970 began on a Thursday
            days = _floor(self.value(time, "time") / _DAY) + 4
            return days - 7 * _floor(days / 7)
        if part not in _CALENDAR or not isinstance(time, exp.Column):
            raise self._fault(node, f"extract takes {', '.join(_CALENDAR)} or dow, from a column.")
        figure: nw.Expr = getattr(self._inputs.read(self._column(time), "time").dt, part)()
        return figure.cast(nw.Float64)

    def _is_gap(self, node: exp.Expr) -> bool:
        """Whether one time is taken from another, which gives days."""
        return isinstance(node, exp.Sub) and self.kind(node.expression) == "time"

    def _time_or_length(self, node: exp.Expr) -> nw.Expr:
        if not isinstance(node, exp.Interval):
            return (
                self.value(node, "time") if self.kind(node) == "time" else self.value(node) * _DAY
            )
        unit = node.text("unit").lower().removesuffix("s")
        if unit not in _SECONDS:
            raise self._fault(
                node, f"an interval is like '7 days', in one of {', '.join(_SECONDS)}."
            )
        return self.value(node.this) * _SECONDS[unit]

    def _column(self, node: exp.Column) -> str:
        return find_column(self._text, node, self._inputs.columns)

    def _unknown(self, node: exp.Expr) -> InputError:
        return self._fault(node, f"there is no way to read {node.sql()[:60]}. {_ALLOWED}")

    def _fault(self, node: exp.Expr, cause: str) -> InputError:
        return fault(self._text, cause, start_of(node))


def _outcomes(node: exp.Expr) -> list[exp.Expr]:
    """The nodes among which a choice is made."""
    if isinstance(node, exp.Case):
        nodes = [*(each.args["true"] for each in node.args["ifs"]), node.args.get("default")]
    elif isinstance(node, exp.If):
        nodes = [node.args["true"], node.args.get("false")]
    else:
        nodes = [*node.iter_expressions()]
    return [each for each in nodes if each]


def _is_plain_number(text: str) -> bool:
    """A code with leading zeros, or an id too long for a float, is better matched as text."""
    return WORDS.get(text.lower()) is not None or bool(
        re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?", text)
    )


def _is_nothing(node: exp.Expr) -> bool:
    """Whether it is '', or another word that a file writes for an empty cell."""
    return node.is_string and node.name.strip().lower() in NO_TEXT


def _any(conditions: list[nw.Expr]) -> nw.Expr:
    """Joined by halves, so that a long list nests no deeper than engines allow."""
    half = len(conditions) // 2
    return _any(conditions[:half]) | _any(conditions[half:]) if half else conditions[0]


def _floor(number: nw.Expr) -> nw.Expr:
    return whole_part(number).cast(nw.Float64)


def _a(kind: Kind) -> str:
    return kind if kind == "text" else f"a {kind}"
