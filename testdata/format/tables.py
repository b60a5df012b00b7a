"""Writes tables with pylance, each beside the Arrow file of what pylance reads from it.

Usage: tables.py DIR special | tables.py DIR random FIRST_SEED COUNT
"""

import json
import sys
from pathlib import Path
from typing import Any

import lance
import numpy as np
import pyarrow as pa
from files import DICTIONARIES, NUMBERS, OTHERS, STRINGS, VECTORS, VERSIONS
from lance.file import LanceFileWriter
from values import PATTERNS, Maker

ALL_VERSIONS: list[Any] = ["0.1", *VERSIONS]


def keep(path: Path, table: pa.Table) -> None:
    with pa.ipc.new_stream(str(path.with_suffix(".arrows")), table.schema) as out:
        out.write_table(table)


def write(path: Path, table: pa.Table, version: Any, **options: Any) -> None:
    lance.write_dataset(table, path, data_storage_version=version, **options)
    keep(path, lance.dataset(path).scanner(blob_handling="all_binary").to_table())


def write_in_pages(path: Path, table: pa.Table, version: Any, page_rows: int) -> None:
    """write_dataset starts a page only after megabytes, so its file is swapped for one of small pages."""
    batches = [pa.concat_batches([batch]) for batch in table.to_batches(page_rows)]
    empty = lance.write_dataset(table.schema.empty_table(), path, data_storage_version=version)
    with LanceFileWriter(
        str(path / "data" / "paged.lance"), table.schema, version=version, data_cache_bytes=1
    ) as writer:
        for batch in batches:
            writer.write_batch(batch)
    fragment = lance.FragmentMetadata(0, [lance.fragment.DataFile.create(empty, "paged.lance")], table.num_rows)
    dataset = lance.LanceDataset.commit(path, lance.LanceOperation.Append([fragment]), empty.version)
    try:
        keep(path, dataset.to_table())
    except pa.ArrowInvalid:  # pylance cannot read a few deeply nested tables that it writes
        keep(path, table)


def random_type(rng: np.random.Generator, version: str, depth: int) -> pa.DataType:
    def pick(choices: list[pa.DataType]) -> pa.DataType:
        return choices[rng.integers(len(choices))]

    def inner() -> pa.DataType:
        return random_type(rng, version, depth - 1)

    kind = (
        rng.choice(["leaf", "list", "large_list", "struct", "map"], p=[0.2, 0.25, 0.1, 0.3, 0.15]) if depth else "leaf"
    )
    if kind == "list":
        return pa.list_(inner())
    if kind == "large_list":
        return pa.large_list(inner())
    if kind == "struct":
        return pa.struct([(f"f{i}", inner()) for i in range(rng.integers(1, 4))])
    if kind == "map" and version == "2.2":
        return pa.map_(pick([pa.string(), pa.int32()]), inner())
    families = [NUMBERS, OTHERS, STRINGS, VECTORS[:4]] + ([] if version == "0.1" else [DICTIONARIES, VECTORS])
    return pick(families[rng.integers(len(families))])


def random_tables(root: Path, first_seed: int, count: int) -> None:
    for seed in range(first_seed, first_seed + count):
        for version in ALL_VERSIONS:
            maker = Maker(seed, null_structs=version > "2.0")
            rng = maker.rng
            rows = int(rng.choice([3, 300, 1500]))
            page_rows = int(rng.integers(rows // 4, rows)) + 1
            for i in range(6):
                t = random_type(rng, version, int(rng.integers(1, 5)))
                pattern, nulls, words = (
                    str(rng.choice(PATTERNS)),
                    float(rng.choice([0, 0.02, 0.3, 0.9])),
                    int(rng.choice([4, 4, 90])),
                )
                table = pa.table({"value": maker.array(t, rows, pattern, nulls, words, 3)})
                path = root / f"seed{seed}-{i}-{version}.lance"
                if version == "0.1":
                    write(path, table, version, max_rows_per_group=page_rows)
                else:
                    write_in_pages(path, table, version, page_rows)


def json_table(maker: Maker) -> pa.Table:
    floats = (maker.rng.standard_normal(200) * 10.0 ** maker.rng.integers(-25, 25, 200)).tolist()
    documents = [
        '{"b": 1, "a": [1.0, -3, -40000, 300, 5000000000, -9223372036854775808, 18446744073709551615, 0, -0.0]}',
        "[1e-5, 9.9e-6, 1e15, 1e16, 1e300, 5e-324, 12.50, 123456789012345678901234567890]",
        json.dumps({"k\n": "".join(map(chr, range(130))) + "é東😀", "": {"x": [[], {}, [None, True, False]]}}),
        json.dumps(floats),
        "null",
        '"text"',
        "7",
        "[]",
        "{}",
        None,
    ]
    values = pa.array(documents * 20, pa.json_())
    return pa.table(
        {
            "document": values,
            "in_list": pa.ListArray.from_arrays(np.arange(len(values) + 1) // 2 * 2, values),
            "in_struct": pa.StructArray.from_arrays([values], ["document"]),
        }
    )


def blob_table(maker: Maker, version: str) -> pa.Table:
    # 2.2 keeps a value in the data file, in a shared side file or in its own, by size.
    sizes = [3, None, 0, 100_000, 70, 300_000, 5_000_000 if version == "2.2" else 9, 1, None, 80_000]
    values = [None if size is None else maker.rng.bytes(size) for size in sizes]
    if version == "2.2":
        field, blobs = lance.blob_field("blob"), lance.blob_array(values)
    else:
        field, blobs = (
            pa.field("blob", pa.large_binary(), metadata={"lance-encoding:blob": "true"}),
            pa.array(values, pa.large_binary()),
        )
    holder = pa.StructArray.from_arrays([pa.array(range(len(sizes))), blobs], fields=[pa.field("n", pa.int64()), field])
    columns = {"in_struct": holder, "after": pa.array(range(len(sizes)), pa.int8())}
    if version == "2.2":
        columns["in_list"] = pa.ListArray.from_arrays([0, 2, 2, 3, 3, 3, 6, 6, 8, 9, 10], blobs, type=pa.list_(field))
    return pa.table(columns).add_column(0, field, blobs)


def extension_table(maker: Maker, n: int) -> pa.Table:
    def marked(name: str, t: pa.DataType, extension: str) -> pa.Field:
        return pa.field(
            name, t, metadata={"ARROW:extension:name": extension, "ARROW:extension:metadata": "", "unit": "m"}
        )

    brain_float = marked("item", pa.binary(2), "lance.bfloat16")
    fields = [
        brain_float.with_name("bfloat16"),
        pa.field("vector", pa.list_(brain_float, 8)),
        marked("own", pa.list_(pa.int16()), "example.own"),
    ]
    table = pa.table([maker.array(f.type, n) for f in fields], schema=pa.schema(fields))
    tensors = pa.ExtensionArray.from_storage(
        pa.fixed_shape_tensor(pa.float32(), [2, 3]), maker.array(pa.list_(pa.float32(), 6), n)
    )
    return table.append_column("tensor", tensors)


def special_tables(root: Path) -> None:
    maker, n = Maker(2), 500
    point = pa.struct([("x", pa.int32()), ("label", pa.string())])
    for version in ALL_VERSIONS:
        write(root / f"extensions-{version}.lance", extension_table(maker, n), version)
    for version in VERSIONS:
        write(root / f"json-{version}.lance", json_table(maker), version)
        write(root / f"blobs-{version}.lance", blob_table(maker, version), version)
        others = {
            "view": maker.array(pa.string(), n, nulls=0.2).cast(pa.string_view()),
            "empty": maker.array(pa.struct([]), n),
        }
        write(root / f"others-{version}.lance", pa.table(others), version)
        # pylance reads the sibling of a leading empty struct as null, so the judge is the data written.
        holder = pa.table({"holder": maker.array(pa.struct([("empty", pa.struct([])), ("n", pa.int8())]), n)})
        lance.write_dataset(holder, root / f"holder-{version}.lance", data_storage_version=version)
        keep(root / f"holder-{version}.lance", holder)
        huge = [["abc def " * length, None, ""] for length in (9000, 5, 20_000)]  # zstd by default, value by value
        write(root / f"huge-{version}.lance", pa.table({"huge": [*huge, None, []]}), version)

        # pylance misreads a packed struct that has lost a field, so the judge here is the data written.
        packed = pa.field(
            "packed", pa.struct([("a", pa.int64()), ("b", pa.float64()), ("c", pa.int8())]), metadata={"packed": "true"}
        )
        values = maker.array(packed.type, n)
        path = root / f"packed-dropped-{version}.lance"
        dataset = lance.write_dataset(
            pa.table([values], schema=pa.schema([packed])), path, data_storage_version=version
        )
        dataset.drop_columns(["packed.a"])
        keep(path, pa.table([pa.StructArray.from_arrays(values.flatten()[1:], ["b", "c"])], schema=dataset.schema))

    fixed = {f"nulls {nulls:.0%}": maker.array(pa.list_(point, 3), n, nulls=nulls) for nulls in (0, 0.3)}
    fixed["in struct"] = maker.array(pa.struct([("points", pa.list_(point, 2)), ("n", pa.int8())]), n, nulls=0.3)
    fixed["of lists"] = maker.array(pa.list_(pa.struct([("tags", pa.list_(pa.int8()))]), 2), n, nulls=0.3)
    # pylance writes the struct but cannot read it, so the judge is again the data written.
    lance.write_dataset(pa.table(fixed), root / "fixed-lists-2.2.lance", data_storage_version="2.2")
    keep(root / "fixed-lists-2.2.lance", pa.table(fixed))

    kinds = [
        *NUMBERS,
        *OTHERS,
        *STRINGS,
        *VECTORS[:4],
        *DICTIONARIES[::2],
        point,
        pa.list_(point),
        pa.large_list(pa.list_(pa.bool_())),
    ]
    legacy = pa.table({f"c{i}": maker.array(t, n, nulls=0.1 if t in STRINGS else 0) for i, t in enumerate(kinds)})
    write(root / "types-0.1.lance", legacy, "0.1", max_rows_per_group=77)

    # The second file's page table has a gap where the dropped field was.
    path = root / "evolved-0.1.lance"
    table = pa.table({"a": range(n), "b": maker.array(pa.string(), n), "c": maker.array(point, n)})
    lance.write_dataset(table, path, data_storage_version="0.1").drop_columns(["b"])
    dataset = lance.write_dataset(table.drop_columns("b"), path, mode="append")
    dataset.add_columns({"d": "a * 2"})
    keep(path, dataset.to_table())


if __name__ == "__main__":
    if sys.argv[2] == "special":
        special_tables(Path(sys.argv[1]))
    else:
        random_tables(Path(sys.argv[1]), int(sys.argv[3]), int(sys.argv[4]))
