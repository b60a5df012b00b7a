"""faiss indexes that hold the vectors of items. A row's place in them is its id."""

import contextlib
import timeit
from collections.abc import Iterator
from pathlib import Path

import faiss
import lance
import numpy as np
from lance.file import LanceFileReader

from bench.workloads import DIMENSION

SUB_VECTORS, CODEWORDS = 16, 256


def fill(index: faiss.Index, path: Path) -> faiss.Index:
    for batch in lance.dataset(path).to_batches(["vec"], batch_size=100_000):
        index.add(batch["vec"].flatten().to_numpy().reshape(-1, DIMENSION))
    return index


def flat(path: Path) -> faiss.Index:
    return fill(faiss.IndexFlatL2(DIMENSION), path)


def ivf_pq(path: Path) -> faiss.IndexIVFPQ:
    """Has the centroids and the codebook of the table's own index, and so its partitions and codes."""
    centroids = lance.dataset(path).centroids(index_name="vec_idx").flatten().to_numpy().reshape(-1, DIMENSION)
    (storage,) = path.glob("_indices/*/auxiliary.idx")
    # The buffer is a message that ends with the codebook's floats.
    codebook = LanceFileReader(str(storage)).read_global_buffer(2)[-4 * CODEWORDS * DIMENSION :]
    index = faiss.index_factory(DIMENSION, f"IVF{len(centroids)},PQ{SUB_VECTORS}np")
    assert isinstance(index, faiss.IndexIVFPQ)
    index.quantizer.add(centroids)
    faiss.copy_array_to_vector(np.frombuffer(codebook, "<f4"), index.pq.centroids)
    index.is_trained = True
    index.precompute_table()
    fill(index, path)
    return index


def choose_quicker_flat_search(index: faiss.Index, queries: np.ndarray) -> None:
    """faiss multiplies matrices only above a threshold, which need not suit the processor."""

    def seconds(threshold: int) -> float:
        faiss.cvar.distance_compute_blas_threshold = threshold
        return min(timeit.repeat(lambda: index.search(queries, 10), number=1, repeat=3))

    faiss.cvar.distance_compute_blas_threshold = min([1, 2**31 - 1], key=seconds)


@contextlib.contextmanager
def at_its_best_on_one_thread(index: faiss.Index, queries: np.ndarray) -> Iterator[None]:
    """On some processors faiss scans PQ codes faster without its vector instructions."""
    threads, level = faiss.omp_get_max_threads(), faiss.SIMDConfig.get_level()

    def seconds(level: int) -> float:
        faiss.SIMDConfig.set_level(level)
        return min(timeit.repeat(lambda: index.search(queries, 10), number=1, repeat=3))

    faiss.omp_set_num_threads(1)
    try:
        faiss.SIMDConfig.set_level(min([level, faiss.SIMDLevel_NONE], key=seconds))
        yield
    finally:
        faiss.omp_set_num_threads(threads)
        faiss.SIMDConfig.set_level(level)
