"""Fashion-MNIST (Zalando Research, MIT licence), from Debian's package dataset-fashion-mnist."""

import gzip
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

from bench import harness

FOLDER = harness.PROJECT / ".cache/fashion/usr/share/datasets/fashion-mnist"
DIMENSION = 784


def images(name: str) -> np.ndarray:
    path = FOLDER / f"{name}-images-idx3-ubyte.gz"
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16).reshape(-1, DIMENSION).astype("f4")


def table(rows: int) -> Path:
    """Returns a root that holds `fashion`, without an index. Do not change it."""

    def build(root: Path) -> None:
        vectors = pa.FixedSizeListArray.from_arrays(images("train")[:rows].ravel(), DIMENSION)
        lance.write_dataset(pa.table({"id": np.arange(rows), "vec": vectors}), root / "fashion.lance")

    return harness.kept(f"fashion-{rows}", build)


def truth(rows: int, queries: np.ndarray, metric: str, k: int) -> np.ndarray:
    vectors = images("train")[:rows].astype("f8")
    if metric == "cosine":
        vectors /= np.linalg.norm(vectors, axis=1)[:, None]
    scores = -2 * queries @ vectors.T + (vectors * vectors).sum(axis=1) * (metric == "l2")
    return np.argpartition(scores, k - 1, axis=1)[:, :k]
