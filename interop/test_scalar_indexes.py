"""BTREE and BITMAP indexes, pylance's and ours: they are used, and change no answer."""

import datetime
import decimal
import random
import re
from pathlib import Path

import duckdb
import lance
import numpy as np
import pyarrow as pa
import pytest

NAN, INF = float("nan"), float("inf")
ROWS = 20_000
FLOATS = [None, NAN, -NAN, 0.0, -0.0, INF, -INF]
DAY = datetime.date(2024, 1, 1)

# For each column: its index, type, a value for a number below 1000, and constants to compare with.
COLUMNS = {
    "n": (
        "BTREE",
        pa.int32(),
        lambda k: None if k < 250 else k - 500,
        ["-250", "-249", "0", "7", "7.5", "499", "3000000000"],
    ),
    "x": (
        "BTREE",
        pa.float64(),
        lambda k: FLOATS[k % 7] if k < 140 else (k - 500) / 4,
        ["0", "-89", "124.5", "'nan'", "'-inf'"],
    ),
    "y": (
        "BITMAP",
        pa.float32(),
        lambda k: FLOATS[k % 7] if k < 140 else k % 9 - 4,
        ["0", "-0.0::DOUBLE", "3", "0.1", "'nan'"],
    ),
    "s": (
        "BTREE",
        pa.string(),
        lambda k: None if k < 9 else "é" * (k % 3) + str(k // 3),
        ["''", "'10'", "'100'", "'é5'", "'éé98'"],
    ),
    "tag": (
        "BITMAP",
        pa.large_string(),
        lambda k: None if k < 5 else "abcdefghijklmnopqrst"[k % 20],
        ["'a'", "'c'", "'cc'", "'t'"],
    ),
    "flag": ("BITMAP", pa.bool_(), lambda k: None if k < 50 else k < 100, ["true", "false"]),
    "day": (
        "BTREE",
        pa.date32(),
        lambda k: DAY + datetime.timedelta(k),
        ["'2024-01-03'", "TIMESTAMP '2024-01-05 12:00'"],
    ),
}


def make_rows(rng, ids):
    columns = {
        name: pa.array([value(rng.randrange(1000)) for _ in ids], t) for name, (_, t, value, _) in COLUMNS.items()
    }
    return pa.table({"id": pa.array(ids, pa.int64()), "plain": [i % 10 for i in ids], **columns})


def make_filter(rng, depth=2):
    if depth and rng.random() < 0.55:
        word = rng.choice(["AND", "AND", "OR", "NOT"])
        first = "" if word == "NOT" else make_filter(rng, depth - 1)
        return f"({first} {word} {make_filter(rng, depth - 1)})"
    if rng.random() < 0.1:
        return rng.choice(["flag", "plain = 3", f"id = {rng.randrange(ROWS)}", f"id > {ROWS - 50}"])
    name = rng.choice(list(COLUMNS))
    a, b = (rng.choice(COLUMNS[name][3]) for _ in range(2))
    negated = rng.choice(["", "NOT"])
    return rng.choice(
        [
            f"{name} {rng.choice(['=', '<>', '<', '<=', '>', '>='])} {a}",
            f"{a} {rng.choice(['=', '<', '>='])} {name}",
            f"{name} {negated} BETWEEN {a} AND {b}",
            f"{name} {negated} IN ({a}, {rng.choice([b, b, 'NULL'])})",
            f"{name} IS {negated} NULL",
            f"({name} IS {negated} DISTINCT FROM {rng.choice([a, 'NULL'])})",
        ]
    )


def plan_of(server, statement):
    return "\n".join(server.sql(statement).columns[-1].to_pylist())


def ids_of(table):
    return np.sort(table["id"].to_numpy()).tolist()


def create_index(by, server, path, column, kind):
    if by == "pylance":
        lance.dataset(path).create_scalar_index(column, kind, name=f"{column}_idx")
    else:
        server.sql(f"CREATE INDEX {column}_idx ON {path.stem} USING {kind} ({column})")


def check_filters(server, path, rng, stage):
    judge = duckdb.connect(config={"threads": 1})
    judge.from_arrow(lance.dataset(path).to_table()).create("t")
    indexed = 0
    for _ in range(20):
        condition = make_filter(rng)
        # No filter is pushed into DuckDB's scan, whose statistics could lose a NaN.
        want = judge.sql(f"SELECT id, {condition} AS passes FROM t").fetchnumpy()
        want = np.sort(want["id"][np.ma.filled(want["passes"], False)]).tolist()
        assert ids_of(server.sql(f"SELECT id FROM t WHERE {condition}")) == want, (stage, condition)
        count = "SELECT count(*) FROM t WHERE {}"
        counts = server.sql(
            f"{count.format(condition)} UNION ALL {count.format(f'CASE WHEN {condition} THEN plain >= 0 END')}"
        )
        assert counts[0].to_pylist() == [len(want)] * 2, (stage, condition)
        indexed += "index=[" in plan_of(server, f"EXPLAIN SELECT id FROM t WHERE {condition}")
    assert indexed >= 2, stage


def check_pylance_filters(path, stage):
    table = lance.dataset(path)
    table.validate()
    for condition in [
        "id = 4242",
        "n IS NULL",
        "n BETWEEN -250 AND -240",
        "x > 100",
        "x < -80",
        "x = 0",
        "y <= 0",
        "s >= 'éé9'",
        "tag IN ('a', 't')",
        "tag IS NULL",
        "flag = true",
        "day = date '2024-02-01'",
    ]:
        scanner = table.scanner(columns=["id"], filter=condition)
        assert "ScalarIndexQuery" in scanner.explain_plan(), (stage, condition)
        scanned = table.to_table(columns=["id"], filter=condition, use_scalar_index=False)
        assert ids_of(scanner.to_table()) == ids_of(scanned), (stage, condition)


def pylance_history(path, rng, stable):
    def table():
        return lance.dataset(path)

    table().delete("id % 7 = 0")
    table().update({"n": "7", "tag": "'c'"}, "id % 101 = 0")
    lance.write_dataset(make_rows(rng, range(ROWS, ROWS + 500)), path, mode="append")
    yield "changed"
    table().merge_insert("id").when_matched_update_all().execute(
        make_rows(rng, range(100, 400)).select(["id", "n", "tag"])
    )
    table().optimize.optimize_indices()
    yield "merged"
    table().optimize.compact_files(target_rows_per_fragment=15_000, defer_index_remap=not stable)
    yield "compacted"


def our_history(server, path):
    server.sql("DELETE FROM t WHERE id % 11 = 0 OR n = 499")
    server.sql("UPDATE t SET n = 0, x = 'nan', tag = NULL WHERE s = '100' OR id < 40")
    server.sql(
        "MERGE INTO t USING (SELECT range * 97 AS k FROM range(250)) u ON id = k "
        "WHEN MATCHED THEN UPDATE SET s = '10' WHEN NOT MATCHED THEN INSERT (id, plain) VALUES (k, 0)"
    )
    assert len(lance.dataset(path).to_table(filter="id % 97 = 0 AND id < 24250")) == 250
    server.sql("CALL optimize_indices('t', mode => 'append')")
    yield "appended"
    server.sql("DELETE FROM t WHERE id % 5 = 1")
    server.sql("CALL compact('t')")
    yield "remapped"
    server.sql("UPDATE t SET n = 7 WHERE id % 50 = 2")
    server.sql("CALL optimize_indices('t', mode => 'merge')")
    table = lance.dataset(path)
    assert {x.num_rows_indexed for x in table.describe_indices() if x.name.endswith("_idx")} == {table.count_rows()}
    yield "merged again"


@pytest.mark.parametrize("stable", [False, True], ids=["addresses", "stable_ids"])
@pytest.mark.parametrize("by", ["pylance", "javelin"])
def test_an_index_changes_no_answer(serve, tmp_path, by, stable):
    rng, path = random.Random(f"{by} {stable}"), tmp_path / "t.lance"
    lance.write_dataset(make_rows(rng, range(ROWS)), path, max_rows_per_file=6000, enable_stable_row_ids=stable)
    server = serve(tmp_path)
    for column, (kind, *_) in {"id": ["BTREE"], **COLUMNS}.items():
        create_index(by, server, path, column, kind)
    check_filters(server, path, rng, "built")
    check_pylance_filters(path, "built")
    for stage in pylance_history(path, rng, stable):
        check_filters(server, path, rng, stage)
    for stage in our_history(server, path):
        check_filters(server, path, rng, stage)
        check_pylance_filters(path, stage)


TYPED = {
    "u64": (pa.array([2**63 + 1, 1, None], pa.uint64()), "9223372036854775809"),
    "i8": (pa.array([-128, 1, None], pa.int8()), "-128"),
    "half": (pa.array(np.array([0.5, 1, 2], np.float16)), "0.5"),
    "price": (pa.array([decimal.Decimal("-1.25"), 1, None], pa.decimal128(9, 2)), "-1.25"),
    "bytes": (pa.array([b"a\0", b"a", None]), r"'a\x00'::BLOB"),
    "fixed": (pa.array([b"ab", b"ac", None], pa.binary(2)), "'ab'::BLOB"),
    "moment": (
        pa.array([1000, 1001, None], pa.timestamp("ms", "Europe/Paris")),
        "TIMESTAMPTZ '1970-01-01 00:00:01+00'",
    ),
    "nanos": (pa.array([1000, 1001, None], pa.timestamp("ns")), "TIMESTAMP '1970-01-01 00:00:00.000001'"),
    "clock": (pa.array([1, 2, None], pa.time32("s")), "TIME '00:00:01'"),
}


@pytest.mark.parametrize("kind", ["BTREE", "BITMAP"])
@pytest.mark.parametrize("by", ["pylance", "javelin"])
def test_each_type_is_found(serve, tmp_path, by, kind):
    path = tmp_path / "t.lance"
    lance.write_dataset(pa.table({"id": [0, 1, 2], **{name: values for name, (values, _) in TYPED.items()}}), path)
    server = serve(tmp_path)
    for name, (_, first) in TYPED.items():
        create_index(by, server, path, name, kind)
        query = f"SELECT id FROM t WHERE {name} = {first}"
        assert ids_of(server.sql(query)) == [0], name
        assert f"index=[{name}_idx]" in plan_of(server, f"EXPLAIN {query}")
    assert ids_of(server.sql("SELECT id FROM t WHERE half = 0.5001 OR fixed = 'abc'::BLOB")) == []
    assert ids_of(lance.dataset(path).to_table(filter="price < 0 AND i8 = -128 AND u64 > 1 AND nanos IS NOT NULL")) == [
        0
    ]


@pytest.mark.parametrize("kind", ["BTREE", "BITMAP"])
@pytest.mark.parametrize("by", ["pylance", "javelin"])
def test_nulls_pass_no_negation_and_are_merged(serve, tmp_path, by, kind):
    path = tmp_path / "t.lance"
    lance.write_dataset(pa.table({"id": [0, 1, 2], "flag": [True, False, None], "x": [None, 1, 7]}), path)
    server = serve(tmp_path)
    for column in ["flag", "x"]:
        create_index(by, server, path, column, kind)
    for condition, want in {
        "NOT flag": [1],
        "x != 0": [1, 2],
        "x NOT IN (1, NULL)": [],
        "NOT (x = 1 OR flag)": [],
    }.items():
        assert "index=[" in plan_of(server, f"EXPLAIN SELECT id FROM t WHERE {condition}")
        assert ids_of(server.sql(f"SELECT id FROM t WHERE {condition}")) == want
    server.sql(
        "MERGE INTO t USING (VALUES (3, NULL), (4, 9)) u(id, x) ON t.x = u.x "
        "WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT BY NAME"
    )
    assert ids_of(lance.dataset(path).to_table()) == [0, 1, 2, 3, 4]

    server.sql("DELETE FROM t")
    assert [x.num_rows_indexed for x in lance.dataset(path).describe_indices()] == [0, 0]
    server.sql(f"CREATE INDEX of_nothing ON t USING {kind} (id)")
    server.sql("INSERT INTO t (id) VALUES (5)")
    assert (
        ids_of(lance.dataset(path).to_table(filter="id = 5"))
        == ids_of(server.sql("SELECT id FROM t WHERE id = 5"))
        == [5]
    )


def test_a_merge_on_an_indexed_key_that_is_not_the_first_column(serve, tmp_path):
    path = tmp_path / "t.lance"
    columns = {"vector": pa.nulls(500, pa.list_(pa.float32(), 2)), "path": [f"p{i}" for i in range(500)]}
    table = lance.write_dataset(pa.table({**columns, "status": ["new"] * 500, "size": range(500)}), path)
    table.create_scalar_index("path", "BTREE")
    serve(tmp_path).sql(
        "MERGE INTO t USING (SELECT 'p' || range * 5 AS path, [1, 2] AS vector, 'done' AS status FROM range(100)) u "
        "USING (path) WHEN MATCHED THEN UPDATE BY NAME"
    )
    rows = lance.dataset(path).to_table().sort_by("size")
    assert rows["size"].to_pylist() == list(range(500))
    assert rows["status"].to_pylist() == ["done", "new", "new", "new", "new"] * 100


def test_indexes_spare_reads_and_builds_spill(serve, tmp_path):
    rng, rows, path = np.random.default_rng(1), 400_000, tmp_path / "t.lance"
    keys = rng.integers(0, 2**62, rows)
    vectors = pa.FixedSizeListArray.from_arrays(rng.random(2 * rows, np.float32), 2)
    lance.write_dataset(pa.table({"id": range(rows), "k": keys, "v": vectors}), path)
    server = serve(tmp_path, "--memory-limit", "32MiB")
    some = f"(VALUES ({keys[5]}), ({keys[300_000]}), (NULL)) u(k)"
    queries = [
        f"SELECT id FROM t WHERE k = {keys[5]}",
        f"SELECT id FROM t JOIN {some} USING (k)",
        f"SELECT id FROM t WHERE k IN (SELECT k FROM {some})",
        f"SELECT id FROM t WHERE k <= {np.sort(keys)[3]} ORDER BY v <-> [0, 0] LIMIT 2",
    ]
    changes = [
        f"UPDATE t SET id = -1 WHERE k = {keys[9]}",
        f"DELETE FROM t USING {some} WHERE t.k = u.k",
        f"MERGE INTO t USING {some} USING (k) WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (k) VALUES (u.k)",
    ]

    def bytes_read(query):
        return sum(map(int, re.findall(r" bytes=(\d+)", plan_of(server, f"EXPLAIN ANALYZE {query}"))))

    scanned = [(ids_of(server.sql(query)), bytes_read(query)) for query in queries]
    server.sql("CREATE INDEX k_idx ON t USING BTREE (k)")
    for query, (want, size) in zip(queries, scanned, strict=True):
        assert bytes_read(query) < size / 10, query
        assert ids_of(server.sql(query)) == want
    assert bytes_read(f"SELECT count(*) FROM t WHERE k = {keys[5]}") == 0
    assert "index=" not in plan_of(server, "EXPLAIN SELECT id FROM t WHERE k > 5")
    assert ids_of(lance.dataset(path).to_table(filter=f"k < {2**59}")) == np.flatnonzero(keys < 2**59).tolist()

    def process_reads():
        return int(re.search(r"rchar: (\d+)", Path(f"/proc/{server.pid}/io").read_text())[1])

    for change in changes:
        before = process_reads()
        server.sql(change)
        assert 0 < process_reads() - before < keys.nbytes / 10, change
    assert lance.dataset(path).count_rows() == rows + 1


def test_a_field_of_a_struct_is_indexed_for_pylance(serve, tmp_path):
    path = tmp_path / "t.lance"
    table = lance.write_dataset(
        pa.table({"id": range(4), "s": [{"a": 1}, None, {"a": 0}, {"a": 1}]}), path, max_rows_per_file=2
    )
    table.create_scalar_index("s.a", "BTREE")
    serve(tmp_path).sql("CALL compact('t')")
    table = lance.dataset(path)
    assert (len(table.get_fragments()), table.describe_indices()[0].num_rows_indexed) == (1, 4)
    assert [ids_of(table.to_table(filter=f)) for f in ["s.a = 1", "s.a = 0", "s.a IS NULL"]] == [[0, 3], [2], [1]]


def test_an_unknown_layout_is_left_unused(serve, tmp_path):
    path = tmp_path / "t.lance"
    lance.write_dataset(pa.table({"id": range(9000)}), path).create_scalar_index("id", "BTREE")
    (lookup,) = path.glob("_indices/*/page_lookup.lance")
    lookup.write_bytes(lookup.read_bytes().replace(b"null_count", b"nil_counts"))
    server = serve(tmp_path)
    assert "index=" not in plan_of(server, "EXPLAIN SELECT id FROM t WHERE id = 5000")
    assert ids_of(server.sql("SELECT id FROM t WHERE id = 5000")) == [5000]


def test_what_cannot_be_indexed_is_refused(serve, tmp_path):
    lance.write_dataset(pa.table({"id": [1], "tags": [["a"]]}), tmp_path / "t.lance")
    server = serve(tmp_path)
    with pytest.raises(Exception, match='BITMAP index needs a column of numbers.*"tags"'):
        server.sql("CREATE INDEX ON t USING BITMAP (tags)")
    with pytest.raises(Exception, match='BTREE has no option "pages"'):
        server.sql("CREATE INDEX ON t USING BTREE (id) WITH (pages = 2)")
    assert lance.dataset(tmp_path / "t.lance").version == 1
