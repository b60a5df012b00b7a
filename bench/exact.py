"""Exact search of items for many vectors at once. Javelin reads the files; faiss has the vectors in memory."""

import numpy as np

from bench import faiss_peer, harness, search, workloads
from bench.harness import Row

QUERIES = 100


def run(options: harness.Options) -> list[Row]:
    root, queries = workloads.items(options.rows), workloads.item_queries(QUERIES)
    peer = faiss_peer.flat(root / "items.lance")
    faiss_peer.choose_quicker_flat_search(peer, queries)
    sql = f"SELECT id FROM vector_search('items', 'vec', ?, k => {search.K}, use_index => false)"
    ticket = {"sql": sql, "params": [[workloads.vector_param(query) for query in queries]]}
    with harness.serve(root) as server:
        ours, theirs = harness.in_turns(
            lambda _: harness.round_trips(server, [ticket] * 3),
            lambda _: harness.in_process(lambda _: peer.search(queries, search.K)[1], 3),
        )
    found = np.reshape(ours.results[0], (QUERIES, search.K)).tolist()
    note = f"{workloads.recall(found, theirs.results[0]):.1%} of the rows are the same"
    return [Row(f"{QUERIES} queries", "ms", ours.percentile(50), theirs.percentile(50), "faiss", note=note, target=1)]
