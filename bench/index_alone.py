"""The index search of items alone, in process and on one thread, beside faiss."""

import json
import subprocess
import time

import lance
import numpy as np

from bench import faiss_peer, harness, search, workloads
from bench.harness import Row, Timing


def run(options: harness.Options) -> list[Row]:
    root, queries = workloads.items(options.rows), workloads.item_queries(options.queries)
    peer = faiss_peer.ivf_pq(root / "items.lance")
    peer.nprobe = search.PROBES

    def javelin(_: int) -> Timing:
        flags = ["-k", str(search.K), "-nprobes", str(search.PROBES)]
        command = [str(harness.go_program("index")), *flags, str(root), "items.lance"]
        report = json.loads(subprocess.check_output(command, input=queries.astype("<f4").tobytes()))
        return Timing(report["millis"], sum(report["millis"]) / 1000, 0, report["row_ids"])

    def in_one_call(_: int) -> Timing:
        begin = time.perf_counter()
        ids = peer.search(queries, search.K)[1]
        return Timing([0] * len(queries), time.perf_counter() - begin, 0, ids.tolist())

    with faiss_peer.at_its_best_on_one_thread(peer, queries):
        ours, theirs = harness.in_turns(javelin, in_one_call)
    addresses = np.array(ours.results)
    ids = (addresses >> 32) * workloads.FRAGMENT_ROWS + (addresses & 0xFFFFFFFF)
    truth = workloads.exact_neighbours(lance.dataset(root / "items.lance"), queries, search.K)
    recalls = workloads.recall(ids.tolist(), truth), workloads.recall(theirs.results, truth)
    millis = 1000 / ours.per_second(), 1000 / theirs.per_second()
    return [Row("IVF_PQ, mean", "ms", *millis, "faiss", target=3, recalls=recalls)]
