"""The seven index types on fashion: how fast each is searched, and the recall of the one that Javelin builds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import lance
import numpy as np

from bench import fashion, harness, workloads
from bench.harness import Row, Timing

ROWS, K, RECALL = 60_000, 10, 0.95
PROBES = [1, 2, 3, 4, 6, 8, 12, 16]
WIDTHS = [10, 15, 20, 30, 40, 50, 70, 100, 150]
REFINE_FACTORS = [None, 2, 3, 4, 5, 10]
GRAPH: dict[str, Any] = {"num_partitions": 1}
VARIANTS: dict[str, dict[str, Any]] = {
    "IVF_FLAT": {"num_partitions": 64},
    "IVF_PQ": {"num_partitions": 64, "num_sub_vectors": 49},
    "IVF_SQ": {"num_partitions": 64},
    "IVF_RQ": {"num_partitions": 64, "num_bits": 1},
    "IVF_HNSW_FLAT": GRAPH,
    "IVF_HNSW_PQ": GRAPH | {"num_sub_vectors": 49},
    "IVF_HNSW_SQ": GRAPH,
}


def build(side: str, root: Path, rows: int, kind: str, metric: str) -> None:
    harness.link_table(fashion.table(rows) / "fashion.lance", root / "fashion.lance")
    options: dict[str, Any] = VARIANTS[kind] | {"metric": metric}
    if side == "pylance":
        lance.dataset(root / "fashion.lance").create_index("vec", kind, **options)
    else:
        settings = ", ".join(f"{name} = {value!r}" for name, value in options.items())
        harness.sql(root, f"CREATE INDEX ON fashion USING {kind} (vec) WITH ({settings})")


@dataclass(frozen=True)
class Setting:
    """How hard to search. The effort is the probes, or in a graph the width."""

    graph: bool
    effort: int
    refine: int | None = None

    def options(self) -> dict[str, int]:
        return {"ef" if self.graph else "nprobes": self.effort} | (
            {"refine_factor": self.refine} if self.refine else {}
        )

    def __str__(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self.options().items())

    def javelin(self, server: harness.Server, queries: np.ndarray) -> Timing:
        options = "".join(f", {name} => {value}" for name, value in self.options().items())
        sql = f"SELECT id, _distance FROM vector_search('fashion', 'vec', ?, k => {K}{options})"
        return harness.round_trips(server, [{"sql": sql, "params": [workloads.vector_param(q)]} for q in queries])

    def pylance(self, table: lance.LanceDataset, queries: np.ndarray) -> Timing:
        nearest = {"column": "vec", "k": K} | self.options()
        timing = harness.in_process(
            lambda i: table.to_table(["id", "_distance"], nearest=nearest | {"q": queries[i]}), len(queries)
        )
        return replace(timing, results=workloads.ids_of(timing.results))


def good_enough(kind: str, recall_at: Callable[[Setting], float]) -> list[Setting]:
    """For each refine factor, the least effort that reaches RECALL. If none does, the best setting."""
    graph, recalls, enough = "HNSW" in kind, {}, []
    for refine in [None] if kind.endswith("FLAT") else REFINE_FACTORS:
        for effort in [ef for ef in WIDTHS if ef >= K * (refine or 1)] if graph else PROBES:
            setting = Setting(graph, effort, refine)
            recalls[setting] = recall_at(setting)
            if recalls[setting] >= RECALL:
                enough.append(setting)
                break
    return enough or [max(recalls, key=lambda setting: recalls[setting])]


def compare(rows: int, kind: str, metric: str, count: int) -> list[Row]:
    """Both sides search pylance's index, at the setting that is quickest for pylance."""
    queries = fashion.images("t10k")[:count]
    truth = fashion.truth(rows, queries, metric, K)

    def recall(timing: Timing) -> float:
        return workloads.recall(timing.results, truth)

    root = harness.kept(f"fashion-{rows}-pylance-{kind}-{metric}", lambda to: build("pylance", to, rows, kind, metric))
    table = lance.dataset(root / "fashion.lance")
    with harness.serve(root) as server:
        settings = good_enough(kind, lambda setting: recall(setting.javelin(server, queries)))
        settings[0].pylance(table, queries)
        setting = min(settings, key=lambda setting: setting.pylance(table, queries[:100]).percentile(50))
        ours, theirs = harness.in_turns(
            lambda _: setting.javelin(server, queries), lambda _: setting.pylance(table, queries)
        )
    with harness.scratch_root() as root:
        build("Javelin", root, rows, kind, metric)
        with harness.serve(root) as server:
            own = recall(setting.javelin(server, queries))
    name, recalls = f"{kind}, {metric}", (recall(ours), recall(theirs))
    note = f"{own:.3f} on Javelin's index; {setting}"
    return [
        Row(f"{name}, p50", "ms", ours.percentile(50), theirs.percentile(50), note=note, target=5, recalls=recalls),
        Row(f"{name}, CPU a query", "ms", ours.cpu_millis(), theirs.cpu_millis(), target=5),
    ]


def run(options: harness.Options) -> list[Row]:
    rows = min(ROWS, options.rows)
    cases = [(kind, metric) for metric in options.metrics for kind in VARIANTS]
    return [row for kind, metric in cases for row in compare(rows, kind, metric, options.queries)]
