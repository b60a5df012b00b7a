"""Vector tables and exact answers for the index tests."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

TYPES = ["IVF_FLAT", "IVF_PQ", "IVF_SQ", "IVF_RQ", "IVF_HNSW_FLAT", "IVF_HNSW_PQ", "IVF_HNSW_SQ"]


def clustered(count: int, dim: int, seed: int) -> np.ndarray:
    modes = 1.5 * np.random.default_rng(0).standard_normal((20, dim))
    rng = np.random.default_rng(seed)
    return (modes[rng.integers(0, len(modes), count)] + rng.standard_normal((count, dim))).astype(np.float32)


def column(vectors: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])


def table(vectors: np.ndarray, first_id: int = 0) -> pa.Table:
    return pa.table({"id": np.arange(first_id, first_id + len(vectors)), "vec": column(vectors)})


def distances(queries: np.ndarray, vectors: np.ndarray, metric: str) -> np.ndarray:
    if metric == "hamming":
        return np.unpackbits(queries[:, None] ^ vectors[None], axis=2).sum(axis=2)
    q, x = queries.astype(np.float64), vectors.astype(np.float64)
    if metric == "cosine":
        q, x = q / np.linalg.norm(q, axis=1)[:, None], x / np.linalg.norm(x, axis=1)[:, None]
    return (q * q).sum(axis=1)[:, None] - 2 * q @ x.T + (x * x).sum(axis=1) if metric == "l2" else 1 - q @ x.T


def recall(found: Iterable[Sequence[int]], exact: np.ndarray, k: int = 10) -> float:
    """The share of the found ids, which number the rows, that are as near as each query's kth."""
    limits = np.sort(exact, axis=1)[:, k - 1]
    return float(
        np.mean([(row[list(ids)] <= limit).sum() / k for ids, row, limit in zip(found, exact, limits, strict=True)])
    )


def by_query(result: pa.Table, name: str = "id") -> list[list]:
    return result.group_by("query_index", use_threads=False).aggregate([(name, "list")])[f"{name}_list"].to_pylist()
