"""Tables whose units, and times, can be compared."""

import narwhals as nw

from likelier.data.cells.names import unit_id
from likelier.data.cells.times import MIXED_ZONES
from likelier.data.sources.engines import Table, on_clock
from likelier.data.units.ids import with_ids
from likelier.errors import InputError


def aligned(tables: list[Table], zone: str | None) -> list[Table]:
    """The assignments and each table of events, with ids of one type and times on one clock."""
    schemas = [table.collect_schema() for table in tables]
    if "unit" not in schemas[0]:
        return tables
    if "time" in schemas[0]:
        tables = _on_one_clock(tables, zone)
    dtypes = [schema["unit"] for schema in schemas]
    if all(dtype == dtypes[0] for dtype in dtypes):
        return list(map(with_ids, tables))
    if all(dtype.is_integer() and dtype != nw.UInt64 for dtype in dtypes):
        return [table.with_columns(nw.col("unit").cast(nw.Int64)) for table in tables]
    return [table.with_columns(unit=unit_id(table)) for table in tables]


def _on_one_clock(tables: list[Table], zone: str | None) -> list[Table]:
    """Tables whose times can be compared, whatever the zone of the engine's session."""
    dtypes = [table.collect_schema()["time"] for table in tables]
    if all(dtype.is_numeric() for dtype in dtypes):
        return tables
    if not all(dtype in (nw.Date, nw.Datetime) for dtype in dtypes):
        raise InputError(
            f"The times are of type {' and '.join(map(str, dtypes))}. Cast them to one type of "
            "timestamp."
        )
    are_zoned = [bool(getattr(dtype, "time_zone", None)) for dtype in dtypes]
    if len(set(are_zoned)) == 1:
        return tables
    if not zone:
        raise InputError(MIXED_ZONES)
    return [on_clock(x, zone) if zoned else x for x, zoned in zip(tables, are_zoned, strict=True)]
