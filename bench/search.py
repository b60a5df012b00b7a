"""Warm searches of items: Javelin from a Go client and back, pylance in process."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import lance
import numpy as np
import pyarrow as pa

from bench import harness, workloads
from bench.harness import Row

K = 10
PROBES = 20
IN_FLIGHT = 8


@dataclass(frozen=True)
class Searches:
    """One list of searches, spelled for both sides."""

    vectors: np.ndarray
    refine: int | None = None
    max_prices: np.ndarray | None = None

    def filter(self, i: int) -> str | None:
        return None if self.max_prices is None else f"price < {self.max_prices[i]:.3f}"

    def tickets(self) -> list[dict[str, Any]]:
        options = f"k => {K}, nprobes => {PROBES}"
        options += f", refine_factor => {self.refine}" if self.refine else ""
        options += "" if self.max_prices is None else ", filter => ?"
        sql = f"SELECT id, price, _distance FROM vector_search('items', 'vec', ?, {options})"
        return [
            {"sql": sql, "params": [workloads.vector_param(vector), *filter(None, [self.filter(i)])]}
            for i, vector in enumerate(self.vectors)
        ]

    def pylance(self, table: lance.LanceDataset, i: int) -> pa.Table:
        nearest = {"column": "vec", "q": self.vectors[i], "k": K, "nprobes": PROBES, "refine_factor": self.refine}
        return table.to_table(["id", "price", "_distance"], self.filter(i), nearest=nearest, prefilter=True)


def compare(name: str, server: harness.Server, table: lance.LanceDataset, searches: Searches) -> list[Row]:
    tickets = searches.tickets()
    for _ in ("warm", "timed"):
        ours = harness.round_trips(server, tickets)
    for _ in ("warm", "timed"):
        theirs = harness.in_process(lambda i: searches.pylance(table, i), len(tickets))
    truth = workloads.exact_neighbours(table, searches.vectors, K, searches.max_prices)
    their_ids = [result["id"].to_pylist() for result in theirs.results]
    recalls = f"recall {workloads.recall(ours.results, truth):.3f} and {workloads.recall(their_ids, truth):.3f}"
    return [
        Row(f"{name}, p50", "ms", ours.percentile(50), theirs.percentile(50), note=recalls),
        Row(f"{name}, p99", "ms", ours.percentile(99), theirs.percentile(99)),
        Row(f"{name}, CPU a query", "ms", ours.cpu_millis(), theirs.cpu_millis()),
    ]


def throughput(server: harness.Server, table: lance.LanceDataset, searches: Searches) -> Row:
    ours = harness.round_trips(server, 10 * searches.tickets(), IN_FLIGHT)
    begin = time.perf_counter()
    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        done = len(list(pool.map(lambda i: searches.pylance(table, i), range(len(searches.vectors)))))
    theirs = done / (time.perf_counter() - begin)
    return Row(f"IVF_PQ, {IN_FLIGHT} in flight", "a second", ours.per_second(), theirs, higher_is_better=True)


def run(options: harness.Options) -> list[Row]:
    root = workloads.items(options.rows)
    table = lance.dataset(root / "items.lance")
    vectors = workloads.item_queries(options.queries)
    few = vectors[: max(1, len(vectors) // 2)]
    max_prices = np.random.default_rng(4).uniform(90, 110, len(few)).round(3)
    with harness.serve(root) as server:
        return [
            *compare("IVF_PQ", server, table, Searches(vectors)),
            *compare("IVF_PQ, refine 10", server, table, Searches(vectors, refine=10)),
            *compare("IVF_PQ, 10% filter", server, table, Searches(few, max_prices=max_prices)),
            throughput(server, table, Searches(vectors)),
        ]
