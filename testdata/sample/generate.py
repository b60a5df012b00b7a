"""Writes the table of the Go examples: generate.py testdata/sample"""

import sys

import lance
import numpy as np
import pyarrow as pa

ROWS, DIMENSION = 2400, 8

rng = np.random.default_rng(0)
modes = 2 * rng.standard_normal((16, DIMENSION))
vectors = modes[rng.integers(0, len(modes), ROWS)] + rng.standard_normal((ROWS, DIMENSION))
items = pa.table(
    {
        "id": np.arange(ROWS),
        "category": rng.choice(["books", "café", "games", "tools"], ROWS),
        "price": rng.uniform(0, 1000, ROWS).round(2),
        "name": [f"item {i}" for i in range(ROWS)],
        "vec": pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), DIMENSION),
    }
)
table = lance.write_dataset(items, f"{sys.argv[1]}/items.lance", max_rows_per_file=ROWS // 2)
table.create_index("vec", "IVF_PQ", num_partitions=8, num_sub_vectors=4)
