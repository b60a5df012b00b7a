"""Prints a line for each result in RESULTS/cases.json that is not DuckDB's. Usage: judge.py TABLES RESULTS"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa


def read(path: Path) -> pa.Table:
    return pa.ipc.open_stream(str(path)).read_all()


def rows_of(table: pa.Table, ordered: bool) -> list[tuple[Any, ...]]:
    rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    return rows if ordered else sorted(rows, key=lambda row: [repr(rounded(value)) for value in row])


def rounded(value: Any) -> Any:
    return round(value, 4) + 0.0 if isinstance(value, float) else value


def same(a: Any, b: Any) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-9) or (math.isnan(a) and math.isnan(b))
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    return bool(a == b)


def difference(got: pa.Table, want: pa.Table, expected: list[tuple[Any, ...]], ordered: bool) -> str | None:
    if got.shape != want.shape:
        return f"the shape is {got.shape}, not {want.shape}"
    for ours, theirs in zip(got.schema, want.schema, strict=True):
        if (ours.type.value_type if pa.types.is_dictionary(ours.type) else ours.type) != theirs.type:
            return f"{ours.name} is {ours.type}, not {theirs.type}"
    for row, wanted in zip(rows_of(got, ordered), expected, strict=True):
        if row != wanted:
            for name, a, b in zip(got.column_names, row, wanted, strict=True):
                if not same(a, b):
                    return f"{name} is {a!r:.200}, not {b!r:.200}, in the row of {row[0]!r}"
    return None


def main(tables: Path, results: Path) -> None:
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    for path in tables.glob("*.arrows"):
        db.from_arrow(read(path)).create(path.stem)
    for case in json.loads((results / "cases.json").read_text()):
        want = db.sql(case["SQL"]).to_arrow_table()
        expected = rows_of(want, case["Ordered"])
        for name in case["Files"]:
            if fault := difference(read(results / name), want, expected, case["Ordered"]):
                print(f"{case['SQL']:.300} ({name}): {fault}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
