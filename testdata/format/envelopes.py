"""Writes files of chosen sizes with pylance, and beside each the JSON of what pylance says about it.

Usage: envelopes.py DIR
"""

import json
import sys
from pathlib import Path

import pyarrow as pa
from files import VERSIONS
from lance.file import LanceFileReader, LanceFileWriter
from values import Maker


def write(path: Path, table: pa.Table, version: str, buffers: list[bytes]) -> None:
    with LanceFileWriter(str(path), table.schema, version=version) as writer:
        writer.write_batch(table)
        for content in buffers:
            writer.add_global_buffer(content)
        writer.add_schema_metadata("origin", "café")
    reader = LanceFileReader(str(path))
    metadata = reader.metadata()
    facts = {
        "Version": version,
        "Rows": metadata.num_rows,
        "DataBytes": metadata.num_data_bytes,
        "ColumnMetadataBytes": metadata.num_column_metadata_bytes,
        "GlobalBufferBytes": metadata.num_global_buffer_bytes,
        "FooterBytes": path.stat().st_size
        - metadata.num_data_bytes
        - metadata.num_column_metadata_bytes
        - metadata.num_global_buffer_bytes,
        "Columns": [{"Pages": c.num_pages, "Bytes": c.size_bytes} for c in reader.file_statistics().columns],
    }
    path.with_suffix(".json").write_text(json.dumps(facts))


def main(root: Path) -> None:
    maker, n = Maker(3), 50_000
    long = pa.table(
        {
            "number": maker.array(pa.int64(), n, nulls=0.1),
            "text": maker.array(pa.string(), n),
            "tags": maker.array(pa.list_(pa.int64()), n),
            "vector": maker.array(pa.list_(pa.float32(), 64), n),
        }
    )
    wide = pa.table({f"column {i}": [i, 1] for i in range(2000)})
    for version in VERSIONS:
        write(root / f"long-{version}.lance", long, version, [])
        write(root / f"wide-{version}.lance", wide, version, [])
        write(root / f"tiny-{version}.lance", long.slice(0, 5), version, [b"a" * 200_000, b"b" * 1000])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
