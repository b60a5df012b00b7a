"""Writes Lance files with pylance, each beside the Arrow file of what pylance reads from it.

Usage: files.py DIR
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from lance.file import LanceFileReader, LanceFileWriter
from values import PATTERNS, Maker

VERSIONS: list[Any] = ["2.0", "2.1", "2.2"]
Column = tuple[pa.Field, pa.Array]

NUMBERS = [pa.int8(), pa.uint16(), pa.int32(), pa.int64(), pa.float32(), pa.float64()]
OTHERS = [
    pa.bool_(),
    pa.uint8(),
    pa.int16(),
    pa.uint32(),
    pa.uint64(),
    pa.float16(),
    pa.decimal128(20, 3),
    pa.decimal256(50, 5),
    pa.date32(),
    pa.date64(),
    pa.time32("s"),
    pa.time64("ns"),
    pa.duration("ms"),
    pa.timestamp("us"),
    pa.timestamp("ms", "+05:30"),
    pa.binary(3),
    pa.binary(300),
    pa.null(),
]
STRINGS = [pa.string(), pa.large_string(), pa.binary(), pa.large_binary()]
DICTIONARIES = [
    pa.dictionary(pa.int8(), pa.string()),
    pa.dictionary(pa.uint32(), pa.large_string()),
    pa.dictionary(pa.int16(), pa.int64()),
]
VECTORS = [
    pa.list_(pa.float32(), 4),
    pa.list_(pa.float32(), 70),
    pa.list_(pa.uint8(), 300),
    pa.list_(pa.float16(), 3),
    pa.list_(pa.bool_(), 5),
    pa.list_(pa.list_(pa.int16(), 2), 3),
    pa.list_(pa.list_(pa.float64(), 9), 4),
]


def required(name: str, t: pa.DataType) -> pa.Field:
    return pa.field(name, t, nullable=False)


def write(path: Path, version: str, columns: list[Column], batch_rows: int | None = None) -> None:
    """With batch_rows, each batch of that many rows becomes a page."""
    schema = pa.schema([f.with_name(f"{i} {f.name}") for i, (f, _) in enumerate(columns)], {"origin": "test"})
    table = pa.table([a for _, a in columns], schema=schema)
    with LanceFileWriter(str(path), schema, version=version, data_cache_bytes=batch_rows and 1) as writer:
        for batch in table.to_batches(batch_rows):
            writer.write_batch(pa.concat_batches([batch]))  # a copy: pylance panics on sliced structs of structs
    read = LanceFileReader(str(path)).read_all(batch_size=table.num_rows or 1).to_table()
    with pa.ipc.new_stream(str(path.with_suffix(".arrows")), read.schema) as out:
        out.write_table(read)


def column(
    maker: Maker,
    t: pa.DataType,
    n: int,
    pattern: str = "wide",
    nulls: float = 0,
    words: int = 4,
    items: int = 4,
    asks: dict[str, str] | None = None,
) -> Column:
    metadata = {f"lance-encoding:{key}": value for key, value in (asks or {}).items()}
    name = f"{t} {pattern} nulls={nulls} words={words} items={items} {asks or ''}".replace(".", ",")
    return pa.field(name, t, metadata=metadata or None), maker.array(t, n, pattern, nulls, words, items)


def flat(maker: Maker, n: int) -> Iterator[Column]:
    for nulls in (0, 0.2):
        for t in [*NUMBERS, pa.string()]:
            for pattern in PATTERNS:
                yield column(maker, t, n, pattern, nulls)
        for t in [pa.bool_(), pa.decimal128(20, 3), pa.large_binary()]:
            for pattern in ("few", "constant"):
                yield column(maker, t, n, pattern, nulls)
        yield column(maker, pa.large_string(), n, "wide", nulls)
    yield column(maker, pa.int64(), n, "small", 0.001)


def types(maker: Maker, n: int) -> Iterator[Column]:
    for nulls in (0, 0.2, 1):
        for t in NUMBERS + OTHERS + STRINGS + DICTIONARIES + VECTORS:
            yield column(maker, t, n, "small", nulls)
        yield column(maker, pa.string(), n, "wide", nulls, words=120)
        yield column(maker, pa.large_binary(), n, "few", nulls, words=120)


def hollow_vectors(n: int) -> Iterator[Column]:
    """Vectors that are present though all their elements are null."""
    for t in VECTORS:
        yield (
            pa.field(f"hollow {t}", t),
            pa.FixedSizeListArray.from_arrays(pa.nulls(n * t.list_size, t.value_type), type=t),
        )


def nested(maker: Maker, n: int, version: str) -> Iterator[Column]:
    point = pa.struct([("x", pa.int32()), ("label", pa.string())])
    kinds = [
        pa.list_(pa.int32()),
        pa.large_list(pa.string()),
        pa.list_(pa.list_(pa.bool_())),
        point,
        pa.list_(point),
        pa.struct([("tags", pa.list_(pa.string())), ("at", point)]),
        pa.list_(pa.list_(pa.float32(), 70)),
        pa.list_(DICTIONARIES[0]),
    ]
    if version == "2.2":
        kinds += [pa.map_(pa.string(), pa.int64())]
    for t in kinds:
        for pattern, nulls in [("small", 0), ("wide", 0.2), ("constant", 0.2), ("wide", 1)]:
            yield column(maker, t, n, pattern, nulls)
    yield column(maker, pa.list_(pa.int32()), n, items=0, nulls=0.3)
    yield column(maker, pa.list_(pa.string()), n, nulls=0.2, words=120)


def long_lists(maker: Maker) -> Iterator[Column]:
    """Rows that span several chunks."""
    for nulls in (0, 0.1):
        yield column(maker, pa.list_(pa.int64()), 24, "small", nulls, items=5000)
        yield column(maker, pa.list_(pa.list_(pa.int16())), 24, "wide", nulls, items=3000)


def requested(maker: Maker, n: int, version: str) -> Iterator[Column]:
    for nulls in (0, 0.2):
        for scheme in ("zstd", "lz4", "none"):
            for t in (pa.int32(), pa.float64(), pa.string(), pa.list_(pa.int64())):
                yield column(maker, t, n, "wide", nulls, asks={"compression": scheme, "bss": "off"})
            yield column(maker, pa.string(), n // 8, "wide", nulls, 120, asks={"compression": scheme})
            for t in (pa.float32(), pa.float64()):
                yield column(maker, t, n, "wide", nulls, asks={"compression": scheme, "bss": "on"})
            yield column(maker, pa.string(), n, "few", nulls, asks={"dict-values-compression": scheme})
        yield column(maker, pa.string(), n, "wide", nulls, asks={"compression": "fsst"})
        for layout in ("fullzip", "miniblock"):
            for t in (pa.int32(), pa.string(), pa.list_(pa.int16()), VECTORS[1]):
                yield column(maker, t, n, "wide", nulls, asks={"structural-encoding": layout})
    fields = [required("a", pa.int16()), required("b", pa.float64()), required("c", pa.uint32())]
    packed = [fields]
    if version != "2.1":
        packed.append([*fields, required("v", pa.list_(required("item", pa.float32()), 70))])
    if version == "2.2":
        packed.append([*fields, required("s", pa.string())])
    for members in packed:
        for nulls in (0, 0.2):
            yield column(maker, pa.struct(members), n, "wide", nulls, asks={"packed": "true"})


def padded(columns: Iterator[Column], n: int) -> list[Column]:
    return [(f, a if len(a) == n else pa.concat_arrays([a] * (n // len(a)))) for f, a in columns]


def encodings(root: Path) -> None:
    for version in VERSIONS:
        maker = Maker(1, null_structs=version > "2.0")
        write(root / f"flat-{version}.lance", version, list(flat(maker, 9000)))
        write(root / f"types-{version}.lance", version, [*types(maker, 700), *hollow_vectors(700)], 400)
        write(root / f"nested-{version}.lance", version, list(nested(maker, 2500, version)), 1800)
        write(root / f"long-{version}.lance", version, list(long_lists(maker)))
        write(root / f"requested-{version}.lance", version, padded(requested(maker, 2400, version), 2400))


if __name__ == "__main__":
    encodings(Path(sys.argv[1]))
