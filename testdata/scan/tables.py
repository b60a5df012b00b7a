"""Writes a table with deletions, and pylance's answers to scans of it."""

import sys
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

ROWS = 30_000
FILTERS = {
    "all": None,
    "dense": "bucket < 600",
    "sparse": "bucket < 2",
    "run": "id < 9000",
    "none": "bucket < 0",
}


def main(out: Path) -> None:
    rng = np.random.default_rng(7)
    vectors = rng.random(ROWS * 96, dtype=np.float32)
    table = pa.table(
        {
            "id": np.arange(ROWS),
            "bucket": pa.array(rng.integers(0, 1000, ROWS), mask=rng.random(ROWS) < 0.1),
            "name": [None if i % 11 == 0 else f"row {i}" for i in range(ROWS)],
            "vec": pa.FixedSizeListArray.from_arrays(pa.array(vectors), 96),
        }
    )
    dataset = lance.write_dataset(table, out / "t.lance", max_rows_per_file=20_000)
    dataset.delete("id % 7 = 0 AND id < 20000")
    for name, where in FILTERS.items():
        answer = dataset.to_table(filter=where, with_row_id=True).combine_chunks()
        with pa.ipc.new_stream(str(out / f"{name}.arrows"), answer.schema) as writer:
            writer.write_table(answer)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
