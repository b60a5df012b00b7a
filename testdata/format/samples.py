"""Writes one small file for each layout and encoding, to be damaged by tests and fuzzing.

Usage: samples.py DIR
"""

import shutil
import sys
from pathlib import Path
from typing import Any

import lance
import pyarrow as pa
from files import DICTIONARIES, VECTORS, VERSIONS, Column, column, required
from lance.file import LanceFileWriter
from tables import json_table
from values import Maker


def columns(maker: Maker, version: str) -> list[Column]:
    point = pa.struct([("x", pa.int32()), ("label", pa.string())])
    members = [required("a", pa.int16()), required("b", pa.string() if version == "2.2" else pa.float64())]
    return [
        column(maker, pa.uint16(), 1100, "runs", 0.01),
        column(maker, pa.int32(), 1100, "small"),
        column(maker, pa.bool_(), 50, nulls=0.2),
        column(maker, pa.string(), 30, nulls=0.2),
        column(maker, pa.string(), 300, "few", 0.1, words=1),
        column(maker, pa.string(), 30, "constant", 0.2),
        column(maker, pa.string(), 8, nulls=0.2, words=90),
        column(maker, pa.string(), 330, words=40, asks={"compression": "fsst"}),
        column(maker, pa.string(), 300, words=3, asks={"compression": "zstd"}),
        column(maker, pa.string(), 5, words=90, asks={"compression": "lz4"}),
        column(maker, pa.float32(), 1100, "runs", asks={"compression": "lz4", "bss": "on", "rle-threshold": "0"}),
        column(maker, DICTIONARIES[0], 30, nulls=0.2, words=1),
        column(maker, VECTORS[1], 4, nulls=0.3),
        column(maker, VECTORS[5], 20),
        column(maker, pa.list_(pa.list_(pa.int8())), 30, nulls=0.2),
        column(maker, pa.list_(pa.int8()), 300, nulls=0.5, items=0),
        column(maker, pa.list_(point), 20, nulls=0.2),
        column(maker, pa.list_(VECTORS[1]), 3, nulls=0.2, items=2),
        column(maker, pa.struct(members), 20, asks={"packed": "true"}),
    ]


def data_file(path: Path, table: pa.Table, version: Any) -> None:
    """Keeps only the data file of a table, for what LanceFileWriter does not write."""
    staging = path.with_suffix(".table")
    lance.write_dataset(table, staging, data_storage_version=version, max_rows_per_group=7)
    next((staging / "data").glob("*.lance")).rename(path)
    shutil.rmtree(staging)


def main(root: Path) -> None:
    blob = pa.field("blob", pa.large_binary(), metadata={"lance-encoding:blob": "true"})
    for version in VERSIONS:
        for i, (field, values) in enumerate(columns(Maker(4, null_structs=version > "2.0"), version)):
            with LanceFileWriter(str(root / f"{i}-{version}.lance"), version=version) as writer:
                writer.write_batch(pa.table([values], schema=pa.schema([field.with_name("c")])))
        data_file(root / f"blob-{version}.lance", pa.table([[b"abc", None, b""]], schema=pa.schema([blob])), version)
    maker = Maker(4, null_structs=False)
    data_file(root / "json-2.2.lance", json_table(maker).select([0]).take([0, 1, 2, 4, 9]), "2.2")
    kinds = [
        pa.int16(),
        pa.bool_(),
        pa.string(),
        DICTIONARIES[0],
        VECTORS[0],
        pa.list_(pa.struct([("s", pa.string())])),
    ]
    for i, t in enumerate(kinds):
        data_file(root / f"{i}-0.1.lance", pa.table({"c": maker.array(t, 12, words=1)}), "0.1")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
