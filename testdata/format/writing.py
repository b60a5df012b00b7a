"""Gives our file writer rows to write, and has pylance judge the result.

writing.py DIR fixed | DIR random FIRST_SEED COUNT
    writes, for each case, an empty table NAME.lance and its rows in NAME.arrows.
writing.py DIR judge
    commits each table's data/ours.lance, which ours.json describes, and compares.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lance
import numpy as np
import pyarrow as pa
from files import DICTIONARIES, NUMBERS, OTHERS, STRINGS, VECTORS, VERSIONS
from tables import extension_table, json_table, keep, random_type
from values import PATTERNS, Maker

Case = tuple[str, pa.Table]


def save(root: Path, name: str, version: Any, rows: pa.Table, schema: pa.Schema | None = None) -> None:
    path = root / f"{name}-{version}.lance"
    lance.write_dataset(pa.Table.from_batches([], schema or rows.schema), path, data_storage_version=version)
    keep(path, rows)


def table_of(arrays: list[pa.Array]) -> pa.Table:
    return pa.table({f"c{i}": array for i, array in enumerate(arrays)})


def sparse(maker: Maker, t: pa.DataType, rows: int) -> pa.Array:
    """Lists that are all empty but for a few, too far apart for one chunk."""
    lengths = np.zeros(rows + 1, np.int32)
    lengths[[3, 40_000, rows - 5]] = 3
    return pa.ListArray.from_arrays(np.cumsum(lengths), maker.array(t, 9))


def fixed_cases(maker: Maker, version: str) -> Iterator[Case]:
    leaves = [*NUMBERS, *OTHERS, *STRINGS, *DICTIONARIES, *VECTORS]
    for nulls in (0, 0.2, 1):
        yield f"leaves{nulls:.0%}"[:-1], table_of([maker.array(t, 300, nulls=nulls) for t in leaves])
    packable = [*NUMBERS, pa.bool_(), pa.decimal128(20, 3), pa.string(), pa.large_binary()]
    yield (
        "patterns",
        table_of([maker.array(t, 4500, p, float(maker.rng.choice([0, 0.01]))) for t in packable for p in PATTERNS]),
    )
    yield "text", table_of([maker.array(t, 400, nulls=0.1, words=w) for t in STRINGS[:3] for w in (40, 200)])
    documents = maker.array(pa.string(), 20, nulls=0.1, words=9000)
    yield "documents", table_of([documents, pa.array([maker.rng.bytes(i * 4000) for i in range(20)])])
    long = [pa.int32(), pa.bool_(), pa.string(), pa.list_(pa.int8())]
    yield "long-lists", table_of([maker.array(pa.list_(t), 6, "small", 0.1, items=7000) for t in long])
    yield "sparse", table_of([sparse(maker, t, 100_000) for t in (pa.bool_(), pa.string(), DICTIONARIES[0])])
    entry = pa.struct([(f"f{i}", t) for i, t in enumerate([*DICTIONARIES, pa.string(), VECTORS[0]])])
    hollow = [maker.array(pa.list_(entry), 9, items=0), maker.array(entry, 9, nulls=1)]
    yield "hollow", table_of(hollow)
    rare = [
        pa.list_(pa.bool_(), 3000),
        pa.list_(pa.list_(pa.bool_(), 3), 2),
        pa.list_(pa.binary(5), 2),
        pa.list_(pa.list_(pa.float32(), 70)),
        pa.dictionary(pa.uint8(), pa.float32()),
        pa.dictionary(pa.int64(), pa.binary()),
    ]
    yield "rare", table_of([maker.array(t, 40, nulls=nulls) for t in rare for nulls in (0, 0.2)])
    no_fields = pa.struct([])
    yield "no-fields", table_of([maker.array(no_fields, 50), maker.array(pa.struct([("a", no_fields)]), 50)])
    yield "extensions", extension_table(maker, 100)
    yield "json", json_table(maker)
    # Each chunk has its own dictionary, and one of them a null item.
    chunks = [pa.DictionaryArray.from_arrays(pa.array([1, None, 0], pa.int8()), [f"a{i}", "b"]) for i in range(9)]
    chunks.append(pa.DictionaryArray.from_arrays(pa.array([0, 1], pa.int8()), [None, "c"]))
    yield "dictionaries", pa.table({"value": pa.chunked_array(chunks)})
    parts = [pa.int64(), pa.float32()] + {"2.0": [VECTORS[0]], "2.1": [], "2.2": [VECTORS[0], pa.string()]}[version]
    packed = pa.field("packed", pa.struct([(f"f{i}", t) for i, t in enumerate(parts)]), metadata={"packed": "true"})
    yield "packed", pa.table([maker.array(packed.type, 700)], schema=pa.schema([packed]))
    if version == "2.2":
        points = pa.list_(pa.struct([("x", pa.int32()), ("label", pa.string())]), 3)
        holders = [points, pa.struct([("points", points)])]
        yield "fixed-lists", table_of([maker.array(t, 500, nulls=nulls) for t in holders for nulls in (0, 0.3)])


def fixed(root: Path) -> None:
    for version in VERSIONS:
        maker = Maker(5, null_structs=version > "2.0")
        for name, rows in fixed_cases(maker, version):
            save(root, name, version, rows)
        blobs = pa.array([b"abc", None, b"", maker.rng.bytes(100_000), b"z", None], pa.large_binary())
        marked = pa.field("blob", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
        field = lance.blob_field("blob") if version == "2.2" else marked
        save(root, "blobs", version, pa.table({"blob": blobs}), pa.schema([field]))


def random(root: Path, first_seed: int, count: int) -> None:
    for seed in range(first_seed, first_seed + count):
        for version in VERSIONS:
            maker = Maker(seed, null_structs=version > "2.0")
            rng = maker.rng
            rows = int(rng.choice([3, 300, 1500]))
            arrays = [
                maker.array(
                    random_type(rng, version, int(rng.integers(1, 5))),
                    rows,
                    str(rng.choice(PATTERNS)),
                    float(rng.choice([0, 0.002, 0.3, 0.9])),
                    int(rng.choice([4, 4, 90])),
                    3,
                )
                for _ in range(6)
            ]
            save(root, f"seed{seed}", version, table_of(arrays))


def plain(t: pa.DataType) -> pa.DataType:
    """The same type without dictionaries, which may differ while the values are equal."""
    if pa.types.is_dictionary(t):
        return t.value_type
    if pa.types.is_struct(t):
        return pa.struct([f.with_type(plain(f.type)) for f in t])
    if pa.types.is_map(t):
        return pa.map_(t.key_type, plain(t.item_type))
    if pa.types.is_list(t) or pa.types.is_large_list(t):
        return pa.large_list(plain(t.value_type))
    return t


def same(got: pa.ChunkedArray, want: pa.ChunkedArray) -> bool:
    for chunk in got.chunks:
        chunk.validate(full=True)
    if got.equals(want):
        return True
    return "dictionary" in str(want.type) and bool(got.cast(plain(got.type)).equals(want.cast(plain(want.type))))


def check(dataset: lance.LanceDataset, name: str, want: pa.ChunkedArray) -> str | None:
    def scan(**options: Any) -> pa.ChunkedArray:
        return dataset.scanner([name], blob_handling="all_binary", **options).to_table()[name]

    n = len(want)
    if not same(scan(), want):
        return "a scan differs"
    if not same(scan(offset=n // 3, limit=n // 2, batch_size=n // 7 + 1), want.slice(n // 3, n // 2)):
        return "a range differs"
    rows = np.unique(np.random.default_rng(0).integers(0, n, 20))
    picked = pa.chunked_array([chunk for row in rows for chunk in want.slice(row, 1).chunks], want.type)
    if name != "blob" and not same(dataset.take(rows, [name])[name], picked):
        return "a take differs"
    return None


def judge(path: Path) -> Iterator[str]:
    want = pa.ipc.open_stream(str(path.with_suffix(".arrows"))).read_all()
    empty, written = lance.dataset(path), json.loads((path / "ours.json").read_text())
    if path.name.startswith("json"):  # the text comes back in Lance's own spelling
        version: Any = empty.data_storage_version
        want = lance.write_dataset(want, path / "theirs", data_storage_version=version).to_table()
    data = lance.fragment.DataFile.create(empty, "ours.lance")
    if (data.fields, data.column_indices) != (written["FieldIDs"], written["ColumnIndices"]):
        yield f"pylance finds the fields {data.fields} in the columns {data.column_indices}, not {written}"
    fragment = lance.FragmentMetadata(0, [data], written["Rows"])
    dataset = lance.LanceDataset.commit(path, lance.LanceOperation.Append([fragment]), empty.version)
    for field in want.schema:
        try:
            fault = check(dataset, field.name, want[field.name])
        except (pa.ArrowException, OSError, ValueError, RuntimeError) as error:
            fault = str(error)[:300]
        if fault:
            yield f"{field.name} {field.type}: {fault}"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if sys.argv[2] == "fixed":
        fixed(folder)
    elif sys.argv[2] == "random":
        random(folder, int(sys.argv[3]), int(sys.argv[4]))
    else:
        for table in sorted(folder.glob("*.lance")):
            for found in judge(table):
                print(table.name, found)
