"""Text and hybrid search of all WordNet glosses, and the build of their index.

Javelin answers a Go client; pylance and LanceDB run in process. The vectors are synthetic.
"""

import random
import shutil
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lance
import lancedb
import numpy as np
import pyarrow as pa
import pyarrow.flight

from bench import harness, workloads
from bench.harness import Row
from examples.wordnet import glosses

K = 10
PROBES = 20
DIMENSIONS = 128
BUILDS = 3
COLUMNS = ["id", "gloss"]
TEXT = f"SELECT id, gloss, _score FROM text_search('glosses', 'gloss', ?, k => {K})"
HYBRID = f"""SELECT id, gloss, _relevance_score
    FROM hybrid_search('glosses', 'vec', ?, 'gloss', ?, k => {K}, nprobes => {PROBES})"""


def write(root: Path) -> None:
    rows, numbers = glosses.read(), np.random.default_rng(1)
    centres = numbers.standard_normal((500, DIMENSIONS), np.float32)
    noise = numbers.standard_normal((len(rows), DIMENSIONS), np.float32)
    vectors = (centres[numbers.integers(len(centres), size=len(rows))] + noise).ravel()
    rows = rows.append_column("vec", pa.FixedSizeListArray.from_arrays(vectors, DIMENSIONS))
    table = lance.write_dataset(rows, root / "glosses.lance")
    table.create_scalar_index("gloss", "INVERTED", with_position=True)
    table.create_index("vec", "IVF_PQ", num_partitions=128, num_sub_vectors=16, max_iters=10)


def pylance_hybrid(table: lance.LanceDataset, vector: np.ndarray, text: str) -> pa.Table:
    """pylance has no hybrid search, so this is the least that its user would write."""
    nearest = {"column": "vec", "q": vector, "k": K, "nprobes": PROBES}
    relevance: dict[int, float] = {}
    for arm in (
        table.to_table(["_distance"], nearest=nearest, with_row_id=True),
        table.to_table(["_score"], full_text_query=text, limit=K, with_row_id=True),
    ):
        for rank, row in enumerate(arm["_rowid"].to_pylist(), 1):
            relevance[row] = relevance.get(row, 0) + 1 / (60 + rank)
    # In a table of one fragment, a row's id is its position.
    return table.take(sorted(relevance, key=lambda row: (-relevance[row], row))[:K], COLUMNS)


def compare(
    name: str, server: harness.Server, tickets: list[dict[str, Any]], peers: dict[str, Callable[[int], pa.Table]]
) -> list[Row]:
    for _ in ("warm", "timed"):
        ours = harness.round_trips(server, tickets)
    rows = []
    for peer, search in peers.items():
        for _ in ("warm", "timed"):
            theirs = harness.in_process(search, len(tickets))
        pairs = zip(ours.results, theirs.results, strict=True)
        shared = sum((Counter(ids) & Counter(found["id"].to_pylist())).total() for ids, found in pairs)
        note = f"{shared / sum(map(len, theirs.results)):.1%} the same rows"
        rows += [
            Row(f"{name}, p50", "ms", ours.percentile(50), theirs.percentile(50), peer, note=note),
            Row(f"{name}, p99", "ms", ours.percentile(99), theirs.percentile(99), peer),
            Row(f"{name}, CPU a query", "ms", ours.cpu_millis(), theirs.cpu_millis(), peer),
        ]
    return rows


def builds(rows: pa.Table) -> list[Row]:
    report = []
    with (
        harness.scratch_root() as root,
        harness.serve(root) as server,
        pyarrow.flight.connect(server.uri) as client,
    ):
        for positions in (False, True):
            ours, theirs = [], []
            for i in range(BUILDS):
                name = f"t{i}_{int(positions)}"
                table = lance.write_dataset(rows, f"{root}/peer.lance")
                shutil.copytree(table.uri, f"{root}/{name}.lance")
                sql = f"CREATE INDEX words ON {name} USING INVERTED (gloss) WITH (with_position = {positions})"
                begin = time.perf_counter()
                list(client.do_action(("sql", sql.encode())))
                middle = time.perf_counter()
                table.create_scalar_index("gloss", "INVERTED", with_position=positions)
                ours.append(middle - begin)
                theirs.append(time.perf_counter() - middle)
                shutil.rmtree(table.uri)
            work = "build with positions" if positions else "build"
            report.append(Row(work, "s", float(np.median(ours)), float(np.median(theirs))))
    return report


def run(options: harness.Options) -> list[Row]:
    root = harness.kept("glosses", write)
    table, peer = lance.dataset(root / "glosses.lance"), lancedb.connect(root).open_table("glosses")
    pick, rows = random.Random(2), table.to_table(COLUMNS)
    long_enough = [i for i, gloss in enumerate(rows["gloss"].to_pylist()) if len(gloss.split()) >= 8]
    asked = table.take(pick.sample(long_enough, options.queries)).to_pylist()
    texts = [" ".join(row["gloss"].replace('"', "").split()[: pick.randint(3, 8)]) for row in asked]
    vectors = np.array([row["vec"] for row in asked], np.float32)

    def lancedb_hybrid(i: int) -> pa.Table:
        search: Any = peer.search(query_type="hybrid").vector(vectors[i]).text(texts[i])
        return search.nprobes(PROBES).select(COLUMNS).limit(K).to_arrow()

    by_text: dict[str, Callable[[int], pa.Table]] = {
        "pylance": lambda i: table.to_table([*COLUMNS, "_score"], full_text_query=texts[i], limit=K),
        "LanceDB": lambda i: peer.search(texts[i], query_type="fts").select([*COLUMNS, "_score"]).limit(K).to_arrow(),
    }
    by_both: dict[str, Callable[[int], pa.Table]] = {
        "pylance": lambda i: pylance_hybrid(table, vectors[i], texts[i]),
        "LanceDB": lancedb_hybrid,
    }
    hybrids = [{"sql": HYBRID, "params": [workloads.vector_param(v), t]} for v, t in zip(vectors, texts, strict=True)]
    with harness.serve(root) as server:
        return [
            *compare("text", server, [{"sql": TEXT, "params": [text]} for text in texts], by_text),
            *compare("hybrid", server, hybrids, by_both),
            *builds(rows),
        ]
