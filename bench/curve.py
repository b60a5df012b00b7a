"""Draws docs/recall.svg: recall against queries a second on the IVF_PQ index of items, one query in flight.

For another number of rows, the plot goes beside the benchmarks' data.
"""

import faiss
import lance
import matplotlib
import numpy as np
from matplotlib.figure import Figure

from bench import faiss_peer, harness, search, workloads
from bench.harness import Row

# Probes and refine factor.
SETTINGS = [(1, None), (4, None), (4, 2), (4, 3), (8, 5), (8, 10), (20, 10), (20, 20)]
SIDES = ["Javelin, round trip", "pylance, in process", "faiss, in process, ids only"]

Point = tuple[float, float]


def draw(curves: list[list[Point]], rows: int) -> None:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for side, points in zip(SIDES, curves, strict=True):
        axes.plot(*zip(*points, strict=True), marker="o", label=side)
    axes.set(title=f"IVF_PQ on {rows:,} items", xlabel="recall@10", ylabel="queries a second", yscale="log")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid(which="both", alpha=0.3)
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "recall"}):
        folder = harness.PROJECT / "docs" if rows == harness.STANDARD_ROWS else harness.DATA
        figure.savefig(folder / "recall.svg", metadata={"Date": None, "Creator": None})


def run(options: harness.Options) -> list[Row]:
    root, queries = workloads.items(options.rows), workloads.item_queries(min(options.queries, 200))
    table = lance.dataset(root / "items.lance")
    truth = workloads.exact_neighbours(table, queries, search.K)
    codes, vectors = faiss_peer.ivf_pq(root / "items.lance"), faiss_peer.flat(root / "items.lance")
    refined = faiss.IndexRefine(codes, vectors)

    def measure(server: harness.Server, searches: search.Searches) -> list[Point]:
        codes.nprobe, refined.k_factor = searches.probes, searches.refine or 1
        peer = refined if searches.refine else codes
        timings = harness.in_turns(
            lambda _: harness.round_trips(server, searches.tickets()),
            lambda _: searches.in_process(table),
            lambda _: harness.in_process(lambda i: peer.search(queries[i : i + 1], search.K)[1], len(queries)),
        )
        found = [timings[0].results, workloads.ids_of(timings[1].results), np.vstack(timings[2].results).tolist()]
        return [(workloads.recall(ids, truth), t.per_second()) for ids, t in zip(found, timings, strict=True)]

    with harness.serve(root) as server, faiss_peer.at_its_best_on_one_thread(codes, queries):
        measured = [measure(server, search.Searches(queries, probes, refine)) for probes, refine in SETTINGS]
    draw([list(side) for side in zip(*measured, strict=True)], options.rows)
    return [
        Row(
            f"{probes} probes, refine {refine}",
            "a second",
            ours[1],
            theirs[1],
            higher_is_better=True,
            note=f"recall {ours[0]:.3f} and {theirs[0]:.3f}; faiss has {bare[0]:.3f} at {bare[1]:,.0f} a second",
        )
        for (probes, refine), (ours, theirs, bare) in zip(SETTINGS, measured, strict=True)
    ]
