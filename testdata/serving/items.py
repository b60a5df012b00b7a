"""Writes `items`, with an IVF_PQ index, and `sales.orders` into the folder given."""

import json
import sys
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

DIMENSION = 32
CATEGORIES = ["books", "café", "games", "tools", "日本語", None]


def vectors(count: int, seed: int) -> np.ndarray:
    modes = np.random.default_rng(0).normal(size=(40, DIMENSION))
    rng = np.random.default_rng(seed)
    return (modes[rng.integers(len(modes), size=count)] + 0.5 * rng.normal(size=(count, DIMENSION))).astype(np.float32)


def items(first: int, count: int) -> pa.Table:
    rng = np.random.default_rng(first)
    ids = np.arange(first, first + count)
    return pa.table(
        {
            "id": ids,
            "name": [f"item {i}" for i in ids],
            "category": pa.array([CATEGORIES[i] for i in rng.integers(len(CATEGORIES), size=count)], pa.string()),
            "price": pa.array(rng.uniform(0, 100, count), mask=rng.random(count) < 0.05),
            "vec": pa.FixedSizeListArray.from_arrays(vectors(count, first + 1).ravel(), DIMENSION),
        }
    )


def write(root: Path) -> None:
    table = lance.write_dataset(items(0, 4000), root / "items.lance", max_rows_per_file=1500)
    table.create_index("vec", "IVF_PQ", num_partitions=32, num_sub_vectors=4)
    orders = pa.table({"order_id": pa.array([1, 2, 3], pa.int32()), "item_id": [7, 7, 11]})
    lance.write_dataset(orders, root / "sales" / "orders.lance")


def answers(root: Path) -> dict:
    """pylance's answers, for tests that are not written in Python."""
    table = lance.dataset(root / "items.lance")
    searches = []
    for query in vectors(30, seed=99):
        rows = table.to_table(nearest={"column": "vec", "q": query, "k": 20, "nprobes": 20}).to_pylist()
        # The nearest ten, and the rows that tie with the tenth because their codes are equal.
        ids = [row["id"] for row in rows if row["_distance"] <= rows[9]["_distance"]]
        searches.append({"query": query.tolist(), "ids": ids})
    scan = table.to_table(filter="price < 50 AND category = 'café'")
    return {"scan": scan["id"].to_pylist(), "searches": searches}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    write(folder)
    (folder / "answers.json").write_text(json.dumps(answers(folder)))
