"""The tables that the benchmarks run on, written by pylance, and their queries."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

from bench import harness

DIMENSION = 128
FRAGMENT_ROWS = 250_000
CATEGORIES = ["books", "café", "games", "garden", "music", "sports", "tools", "toys"]
ITEMS_SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        ("category", pa.string()),
        ("price", pa.float64()),
        ("name", pa.string()),
        ("vec", pa.list_(pa.float32(), DIMENSION)),
    ]
)


def item_vectors(rng: np.random.Generator, count: int) -> np.ndarray:
    """200 Gaussian modes in 24 dimensions, projected up, with a little noise."""
    shape = np.random.default_rng(1)
    modes = 2 * shape.standard_normal((200, 24), dtype=np.float32)
    projection = shape.standard_normal((24, DIMENSION), dtype=np.float32) / np.float32(np.sqrt(24))
    points = modes[rng.integers(0, len(modes), count)] + rng.standard_normal((count, 24), dtype=np.float32)
    return points @ projection + np.float32(0.05) * rng.standard_normal((count, DIMENSION), dtype=np.float32)


def item_batches(rows: int, batch_rows: int = 50_000) -> Iterator[pa.RecordBatch]:
    rng = np.random.default_rng(2)
    for first in range(0, rows, batch_rows):
        ids = np.arange(first, min(first + batch_rows, rows))
        columns = [
            ids,
            pa.array(CATEGORIES).take(rng.integers(0, len(CATEGORIES), len(ids))),
            rng.uniform(0, 1000, len(ids)),
            [f"item {i}" for i in ids],
            pa.FixedSizeListArray.from_arrays(item_vectors(rng, len(ids)).ravel(), DIMENSION),
        ]
        yield pa.record_batch(columns, schema=ITEMS_SCHEMA)


def items_partitions(rows: int) -> int:
    return max(1, round(256 * (rows / 1_000_000) ** 0.5))


def items(rows: int, indexed: bool = True) -> Path:
    """Returns a root that holds `items`, by default with an IVF_PQ index. Do not change it."""

    def build(root: Path) -> None:
        table = lance.write_dataset(
            item_batches(rows), root / "items.lance", ITEMS_SCHEMA, max_rows_per_file=FRAGMENT_ROWS
        )
        if indexed:
            table.create_index("vec", "IVF_PQ", num_partitions=items_partitions(rows), num_sub_vectors=16)

    return harness.kept(f"items-{rows}" + ("" if indexed else "-unindexed"), build)


def item_queries(count: int, seed: int = 3) -> np.ndarray:
    return item_vectors(np.random.default_rng(seed), count)


def vector_param(vector: np.ndarray) -> dict[str, str]:
    return {"float32": base64.b64encode(vector.astype("<f4").tobytes()).decode()}


def ids_of(results: Sequence[pa.Table]) -> list[list[int]]:
    return [result["id"].to_pylist() for result in results]


def exact_neighbours(
    table: lance.LanceDataset, queries: np.ndarray, k: int, max_prices: np.ndarray | None = None
) -> np.ndarray:
    """The ids of each query's k nearest rows under L2, by numpy; with max_prices, among rows cheaper than its own."""
    best = np.full((len(queries), k), np.inf, dtype=np.float32)
    best_ids = np.full((len(queries), k), -1)
    for batch in table.to_batches(["id", "vec"] + ([] if max_prices is None else ["price"]), batch_size=20_000):
        vectors = batch["vec"].flatten().to_numpy().reshape(len(batch), -1)
        distances = (vectors * vectors).sum(axis=1) - 2 * queries @ vectors.T
        if max_prices is not None:
            distances[batch["price"].to_numpy() >= max_prices[:, None]] = np.inf
        distances = np.hstack([best, distances])
        nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
        fresh = batch["id"].to_numpy()[np.maximum(nearest - k, 0)]
        best_ids = np.where(nearest < k, np.take_along_axis(best_ids, np.minimum(nearest, k - 1), axis=1), fresh)
        best = np.take_along_axis(distances, nearest, axis=1)
    return best_ids


def recall(found: Sequence[Sequence[int]], truth: np.ndarray) -> float:
    return sum(len(set(ids) & set(want)) for ids, want in zip(found, truth.tolist(), strict=True)) / truth.size
