"""Indexed tables for Go tests to change: `tables.py DIR` writes them, `tables.py DIR check` judges them.

Row i starts as (id i, w i, vec [i, 0]), and vec stays [w, 0] through every change.
"""

import json
import sys
from pathlib import Path
from typing import Any

import lance
import pyarrow as pa

VARIANTS: dict[str, dict[str, Any]] = {
    "plain": {},
    "stable": {"enable_stable_row_ids": True},
    "v20": {"data_storage_version": "2.0", "enable_v2_manifest_paths": False},
    "v21": {"data_storage_version": "2.1", "enable_stable_row_ids": True},
}


def rows(ids: range) -> pa.Table:
    return pa.table({"id": ids, "w": ids, "vec": pa.array([[i, 0] for i in ids], pa.list_(pa.float32(), 2))})


def write(root: Path) -> None:
    for name, options in VARIANTS.items():
        table = lance.write_dataset(rows(range(300)), root / f"{name}.lance", max_rows_per_file=100, **options)
        table.create_scalar_index("w", "BTREE")
        table.create_scalar_index("id", "ZONEMAP" if name == "v21" else "BITMAP")
        table.create_index("vec", "IVF_FLAT", num_partitions=1)


def check_version(table: lance.LanceDataset, want: dict[str, list[int]]) -> None:
    table.validate()
    got = table.to_table(list(want)).sort_by("id").to_pydict()
    assert got == want, f"{table.uri} at {table.version}: {got} != {want}"
    values = sorted(want["w"])
    assert sorted(table.to_table(["w"], filter="w >= 0")["w"].to_pylist()) == values
    assert sorted(table.to_table(["w"], filter="w < 150")["w"].to_pylist()) == [w for w in values if w < 150]
    assert sorted(table.to_table(["id"], filter="id >= 0")["id"].to_pylist()) == want["id"]
    if values:
        found = table.to_table(["w"], nearest={"column": "vec", "q": [0, 0], "k": 200})
        assert found["w"].to_pylist() == values[:200], f"{table.uri} at {table.version}: {found['w'].to_pylist()}"
    if "_rowid" in want:
        assert table._take_rows(want["_rowid"], ["id"])["id"].to_pylist() == want["id"]


def check(root: Path) -> None:
    """Compares each version with NAME.json, and then goes on writing."""
    for expected in root.glob("*.json"):
        path = expected.with_suffix(".lance")
        for version, want in json.loads(expected.read_text()).items():
            table = lance.dataset(path, version=int(version))
            check_version(table, want)
            assert table.read_transaction(int(version)) is not None
        before = lance.dataset(path).to_table(["id", "w"])
        table = lance.write_dataset(rows(range(9000, 9010)), path, mode="append")
        table.delete("id = 9009")
        table.optimize.compact_files()
        table.optimize.optimize_indices()
        after = pa.concat_tables([before, rows(range(9000, 9009)).select(["id", "w"])])
        check_version(lance.dataset(path), after.sort_by("id").to_pydict())


if __name__ == "__main__":
    (check if sys.argv[2:] == ["check"] else write)(Path(sys.argv[1]))
