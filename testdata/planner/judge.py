"""Compares results with DuckDB's: python judge.py TABLES RESULTS.

RESULTS holds N.sql and N.arrow for each statement. Every difference is printed.
A statement that starts with /* duckdb: SQL */ is judged by that SQL instead.
"""

import math
import re
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import lance
import pyarrow as pa

# These have names that differ only in case, and half floats.
BEYOND_DUCKDB = {"cased", "stored"}


def connect(root: Path) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    db.execute("ATTACH ':memory:' AS javelin; USE javelin; SET TimeZone = 'UTC'")
    db.execute("SET disabled_optimizers = 'join_elimination'")  # it crashes on some sub-selects
    for path in sorted(root.rglob("*.lance")):
        if path.is_dir() and path.stem not in BEYOND_DUCKDB:
            schema = "main" if path.parent == root else path.parent.name
            db.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            db.from_arrow(lance.dataset(path).to_table()).create(f"{schema}.{path.stem}")
    return db


def plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return tuple(plain(item) for item in value)
    return value


def same(a: Any, b: Any) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(same(x, y) for x, y in zip(a, b, strict=True))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9) or (math.isnan(a) and math.isnan(b))
    return bool(a == b)


def rows_of(table: pa.Table, ordered: bool) -> list[Any]:
    rows = [plain(row) for row in zip(*(c.to_pylist() for c in table.columns), strict=True)]
    if not ordered:
        rows.sort(key=lambda row: [f"{v:.4g}" if isinstance(v, float) else str(v) for v in row])
    return rows


def is_ordered(sql: str) -> bool:
    while (outer := re.sub(r"\([^()]*\)", "", sql)) != sql:
        sql = outer
    return "order by" in sql.lower()


def kind(t: pa.DataType) -> str:
    """Names a type without the details of storage, which DuckDB does not keep."""
    if pa.types.is_nested(t):
        return "nested"
    return str(t).removeprefix("large_")


def difference(db: duckdb.DuckDBPyConnection, sql: str, got: pa.Table) -> str | None:
    if other := re.match(r"/\* duckdb: (.*?) \*/", sql, re.DOTALL):
        sql = other[1]
    try:
        want = db.sql(sql).to_arrow_table()
    except duckdb.Error as error:
        return f"DuckDB refuses it: {error!s:.200}"
    got_columns, want_columns = ([(f.name, kind(f.type)) for f in t.schema] for t in (got, want))
    if got_columns != want_columns:
        return f"columns {got_columns}, want {want_columns}"
    got_rows, want_rows = (rows_of(t, is_ordered(sql)) for t in (got, want))
    for i, (a, b) in enumerate(zip(got_rows, want_rows, strict=False)):
        if not same(a, b):
            return f"row {i} of {len(got_rows)} is {a}, want {b} of {len(want_rows)}"
    if len(got_rows) != len(want_rows):
        return f"{len(got_rows)} rows, want {len(want_rows)}"
    return None


def main(root: Path, results: Path) -> None:
    db = connect(root)
    for path in sorted(results.glob("*.sql")):
        sql = path.read_text()
        got = pa.ipc.open_stream(path.with_suffix(".arrow").read_bytes()).read_all()
        if fault := difference(db, sql, got):
            print(f"{sql}\n    {fault}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
