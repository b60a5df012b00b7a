"""Analytic SQL on items, beside DuckDB reading the same table through pylance."""

import math
from typing import Any

import duckdb
import lance
import pyarrow as pa
from pyarrow import flight

from bench import harness, workloads
from bench.harness import Row

PEER = "DuckDB over pylance"
RUNS = 9
LIMIT = "128MiB"
DEPARTMENTS = ", ".join(f"('{name}', 'department {i % 3}')" for i, name in enumerate(workloads.CATEGORIES))

QUERIES = {
    "filtered aggregate": "SELECT count(*), avg(price) FROM items WHERE price < 500 AND category = 'books'",
    "group by": "SELECT category, count(*), sum(price), max(price) FROM items GROUP BY 1 ORDER BY 1",
    "top-N": "SELECT id, name, price FROM items ORDER BY price DESC, id LIMIT 10",
    "join with a small table": f"""
        SELECT department, count(*), sum(price)
        FROM items JOIN (VALUES {DEPARTMENTS}) c(category, department) USING (category) GROUP BY 1 ORDER BY 1""",
}
# Each holds a row for every row of items, so a small limit makes it spill.
LARGE_QUERIES = {
    "sort": "SELECT sum(id * (n % 7)) FROM (SELECT id, row_number() OVER (ORDER BY price, name) n FROM items)",
    "group by a unique key": "SELECT count(*), sum(p) FROM (SELECT name, max(price) p FROM items GROUP BY 1)",
    "self-join": "SELECT count(*), sum(b.price) FROM items a JOIN items b ON a.id + 1 = b.id",
}


def check(sql: str, ours: pa.Table, theirs: pa.Table) -> None:
    def same(a: Any, b: Any) -> bool:
        return math.isclose(a, b, rel_tol=1e-9) if isinstance(a, float) else bool(a == b)

    for mine, other in zip(ours.columns, theirs.columns, strict=True):
        if len(mine) != len(other) or not all(map(same, mine.to_pylist(), other.to_pylist())):
            raise AssertionError(f"{sql}: Javelin gave {mine}, DuckDB {other}")


def time_javelin(server: harness.Server, sql: str, runs: int) -> harness.Timing:
    with flight.connect(server.uri) as client:
        client.do_get(flight.Ticket(sql)).read_all()
        cpu = server.cpu_seconds()
        timing = harness.in_process(lambda _: client.do_get(flight.Ticket(sql)).read_all(), runs)
    return harness.Timing(timing.millis, timing.seconds, server.cpu_seconds() - cpu, timing.results)


def time_duckdb(db: duckdb.DuckDBPyConnection, sql: str, runs: int) -> harness.Timing:
    db.sql(sql).to_arrow_table()
    return harness.in_process(lambda _: db.sql(sql).to_arrow_table(), runs)


def run(options: harness.Options) -> list[Row]:
    root = workloads.items(options.rows, indexed=False)
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.register("items", lance.dataset(root / "items.lance"))
    rows, answers = [], {}
    with harness.serve(root) as server:
        for work, sql in (QUERIES | LARGE_QUERIES).items():
            runs = RUNS if work in QUERIES else 1
            theirs, ours = time_duckdb(db, sql, runs), time_javelin(server, sql, runs)
            answers[sql] = theirs.results[0]
            check(sql, ours.results[0], answers[sql])
            note = f"CPU {ours.cpu_millis():,.0f} ms against {theirs.cpu_millis():,.0f} ms"
            rows.append(Row(f"{work}, p50", "ms", ours.percentile(50), theirs.percentile(50), PEER, note=note))
    for work, sql in LARGE_QUERIES.items():
        with harness.serve(root, "--memory-limit", LIMIT) as server:
            ours = time_javelin(server, sql, 1)
            check(sql, ours.results[0], answers[sql])
            note = f"peak memory {server.peak_mib():,.0f} MiB"
            rows.append(Row(f"{work} with `--memory-limit {LIMIT}`", "ms", ours.percentile(50), note=note))
    return rows
