"""hybrid_search: worked examples, fusion of pylance's own rankings, and paging."""

import lance
import numpy as np
import pyarrow as pa
import pytest

from testdata.text.english import sentences

ORIGIN = "[0, 0]"


def table(vectors, texts, first=0):
    vectors = np.asarray(vectors, np.float32)
    column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    return pa.table({"id": range(first, first + len(texts)), "vec": column, "body": texts})


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("hybrid")
    line = [[0, 0], [1, 0], [2, 0]]
    lance.write_dataset(table(line, ["blue sky", "red fox", "red red dog barks"]), root / "abc.lance")
    lance.write_dataset(table(line, 3 * ["pear"]), root / "pears.lance")
    lance.write_dataset(table([*line, [np.inf, 0]], 4 * ["pear"]), root / "far.lance")
    texts, random = sentences()[:1500], np.random.default_rng(1)
    for name, rows in {
        "manual": table(random.normal(size=(len(texts), 2)), texts),
        "ties": table(400 * line, 1200 * ["the same object"]),
    }.items():
        made = lance.write_dataset(rows, root / f"{name}.lance", max_rows_per_file=400)
        made.create_scalar_index("body", "INVERTED")
        made.create_index("vec", "IVF_FLAT", num_partitions=2)
    lance.write_dataset(table(100 * line, 300 * ["the same object"], 1200), root / "ties.lance", mode="append")
    return root


@pytest.fixture(scope="module")
def server(serve_module, root):
    return serve_module(root)


def hybrid(server, name, text, options, tail=""):
    call = f"hybrid_search('{name}', 'vec', {ORIGIN}, 'body', ?, {options})"
    return server.sql(f"SELECT * EXCLUDE (vec) FROM {call} {tail}", text)


@pytest.mark.parametrize(
    ("options", "ids", "scores"),
    [
        ("k => 3", [2, 1, 0], [0.032266, 0.032258, 0.016393]),
        ("rrf_k => 59", [2, 1, 0], [0.032796, 0.032787, 0.016667]),
        ("vector_weight => 1", [0, 1, 2], [2 / 61, 2 / 62, 2 / 63]),
        ("reranker => 'linear'", [0, 1, 2], [0.7, 0.525, 0.3]),
        ("reranker => 'linear', normalize => 'rank', vector_weight => 0.4", [2, 0, 1], [0.6, 0.4, 0.2]),
        ("reranker => 'mrr'", [2, 0, 1], [0.666667, 0.5, 0.5]),
        ("k => 1", [0], [1 / 61]),
        ("k => 2", [1, 0], [2 / 62, 1 / 61]),
    ],
)
def test_rerankers(server, options, ids, scores):
    found = hybrid(server, "abc", "red", options).to_pydict()
    assert found["id"] == ids
    assert found["_relevance_score"] == pytest.approx(scores, abs=1e-6)


def test_infinite_distance_leaves_the_linear_scale_alone(server):
    for metric, ids, scores in [("l2", [2, 1, 0, 3], [1, 0.75, 0, 0]), ("dot", [2, 3, 1, 0], [1, 1, 0.5, 0])]:
        options = f"reranker => 'linear', vector_weight => 1, metric => '{metric}'"
        found = server.sql(f"FROM hybrid_search('far', 'vec', [2, 0], 'body', 'pear', {options})").to_pydict()
        assert (found["id"], found["_relevance_score"]) == (ids, scores)


def test_raw_figures_and_schema(server):
    found = hybrid(server, "abc", "red", "k => 3", "ORDER BY id")
    assert found.column_names == ["id", "body", "_relevance_score", "_distance", "_score"]
    assert found["_distance"].to_pylist() == [0, 1, 4]
    assert found["_score"].to_pylist() == [None, pytest.approx(0.523548), pytest.approx(0.566580)]
    assert hybrid(server, "pears", "pear", "k => 3")["_distance"].to_pylist() == [0, 1, 4]
    assert hybrid(server, "abc", "dog", "max_distance => 1")["_distance"].to_pylist() == [0, None]
    assert hybrid(server, "abc", "", "reranker => 'mrr'")["_relevance_score"].to_pylist()[:2] == [0.5, 0.25]
    empty = hybrid(server, "abc", "red", "filter => 'id > 9'")
    assert empty.num_rows == 0 and empty.schema == found.schema
    pages = [hybrid(server, "abc", "red", "k => 3", f"LIMIT 1 OFFSET {i}")["id"][0].as_py() for i in range(3)]
    assert pages == [2, 1, 0]


def test_fusion_of_pylances_arms(server, root):
    manual, text, where = lance.dataset(root / "manual.lance"), "name of the class object", "id % 3 = 1"
    nearest = {"column": "vec", "q": [0, 0], "k": 200, "nprobes": 2}
    near = manual.to_table(["id", "_distance"], where, nearest=nearest, prefilter=True).to_pylist()
    words = manual.to_table(["id", "_score"], where, full_text_query=text, prefilter=True).to_pylist()
    words = sorted(words, key=lambda row: (-row["_score"], row["id"]))[:200]
    want = {}
    for arm in (near, words):
        for rank, row in enumerate(arm, 1):
            fused = want.setdefault(row["id"], {"_relevance_score": 0, "_distance": None, "_score": None})
            fused.update(row, _relevance_score=fused["_relevance_score"] + 1 / (60 + rank))
    best = sorted(want.values(), key=lambda row: (-np.float32(row["_relevance_score"]), row["id"]))[:200]
    got = hybrid(server, "manual", text, f"k => 200, filter => '{where}'").drop_columns("body").to_pylist()
    assert got == [{name: value and pytest.approx(value, rel=1e-5) for name, value in row.items()} for row in best]


@pytest.mark.parametrize("name", ["manual", "ties"])
def test_pages_neither_repeat_nor_skip(serve, server, root, name):
    servers = [serve(root, env={"GOMAXPROCS": cores}) for cores in ("1", "7")]
    calls = [f"text_search('{name}', 'body', 'object', k => 100)"]
    for reranker in ("rrf", "linear", "mrr"):
        calls.append(f"hybrid_search('{name}', 'vec', {ORIGIN}, 'body', 'object', k => 100, reranker => '{reranker}')")
    for call in calls:
        whole = server.sql(f"SELECT id FROM {call}")["id"].to_pylist()
        pages = [servers[i % 2].sql(f"SELECT id FROM {call} LIMIT 10 OFFSET {10 * i}") for i in range(10)]
        assert pa.concat_tables(pages)["id"].to_pylist() == whole and len(set(whole)) == 100
        if name == "ties" and call == calls[0]:
            assert whole == list(range(100))


def test_rows_are_taken_once(server):
    plan = server.sql(f"EXPLAIN SELECT body FROM lance_hybrid_search('manual', 'vec', {ORIGIN}, 'body', 'class')")
    operators = [line.split()[0] for line in plan["plan"].to_pylist()]
    assert operators.count("Take") == 1 and {"Fuse", "IvfSearch", "TextSearch"} <= set(operators)


def test_bad_options(server):
    for option in ("reranker => 'best'", "normalize => 'z'", "vector_weight => 2", "rrf_k => -1", "nprobes => 0"):
        with pytest.raises(Exception, match=f"{option.split()[0]} is"):
            hybrid(server, "abc", "red", option)
    with pytest.raises(Exception, match="one query vector"):
        server.sql("FROM hybrid_search('abc', 'vec', [[0, 0], [1, 1]], 'body', 'red')")
