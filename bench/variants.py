"""The seven index types on fashion: each side builds one, and both search both."""

from pathlib import Path
from typing import Any

import lance

from bench import fashion, harness, workloads
from bench.harness import Row

ROWS, K, PROBES, EF = 60_000, 10, 8, 40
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


def built(side: str, rows: int, kind: str, metric: str) -> Path:
    """Returns a root with an index by one side. Javelin's is kept for one binary only."""

    def build(root: Path) -> None:
        harness.link_table(fashion.table(rows) / "fashion.lance", root / "fashion.lance")
        options: dict[str, Any] = VARIANTS[kind] | {"metric": metric}
        if side == "pylance":
            lance.dataset(root / "fashion.lance").create_index("vec", kind, **options)
        else:
            settings = ", ".join(f"{name} = {value!r}" for name, value in options.items())
            harness.sql(root, f"CREATE INDEX ON fashion USING {kind} (vec) WITH ({settings})")

    name = f"fashion-{rows}-{side}-{kind}-{metric}"
    return harness.kept(name if side == "pylance" else f"{name}-{harness.BINARY.stat().st_mtime_ns}", build)


def compare(rows: int, kind: str, metric: str, count: int) -> Row:
    queries = fashion.images("t10k")[:count]
    truth = fashion.truth(rows, queries, metric, K)
    sql = f"SELECT id, _distance FROM vector_search('fashion', 'vec', ?, k => {K}, nprobes => {PROBES}, ef => {EF})"
    tickets = [{"sql": sql, "params": [workloads.vector_param(query)]} for query in queries]
    nearest = {"column": "vec", "k": K, "nprobes": PROBES, "ef": EF}
    notes = []
    for side in ("Javelin", "pylance"):
        root = built(side, rows, kind, metric)
        table = lance.dataset(root / "fashion.lance")

        def search(i: int, table: lance.LanceDataset = table) -> Any:
            return table.to_table(["id", "_distance"], nearest=nearest | {"q": queries[i]})["id"]

        with harness.serve(root) as server:
            for _ in ("warm", "timed"):
                ours = harness.round_trips(server, tickets)
        harness.in_process(search, min(count, 100))
        theirs = harness.in_process(search, count)
        recalls = (
            workloads.recall(ours.results, truth),
            workloads.recall([r.to_pylist() for r in theirs.results], truth),
        )
        notes.append(f"{side}'s index: recall {recalls[0]:.3f} and {recalls[1]:.3f}")
    return Row(f"{kind}, {metric}, p50", "ms", ours.percentile(50), theirs.percentile(50), note="; ".join(notes))


def run(options: harness.Options) -> list[Row]:
    rows = min(ROWS, options.rows)
    return [compare(rows, kind, metric, options.queries) for metric in options.metrics for kind in VARIANTS]
