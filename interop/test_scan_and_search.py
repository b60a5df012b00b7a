"""Scans and searches through the built binary give pylance's answers."""

import base64
import shutil

import lance
import numpy as np
import pyarrow as pa
import pytest
from flight_calls import WAYS, by_ticket

from testdata.serving import items

SEARCH = "SELECT id, price, _distance FROM vector_search('items', 'vec', ?, k => 10, nprobes => 20)"
QUERIES = items.vectors(30, seed=99)


def nearest(table, query, **options):
    scan = {name: options.pop(name) for name in ("filter", "prefilter") if name in options}
    return table.to_table(
        columns=["id", "price", "_distance"], nearest={"column": "vec", "q": query, "k": 10, **options}, **scan
    )


def agreement(pairs):
    """The share of pylance's neighbours that Javelin found, whose values must then match."""
    found = total = 0
    for ours, theirs in pairs:
        assert ours.num_rows == theirs.num_rows
        assert ours["_distance"].to_pylist() == sorted(ours["_distance"].to_pylist())
        by_id = {row["id"]: row for row in ours.to_pylist()}
        for row in theirs.to_pylist():
            total += 1
            if row["id"] in by_id:
                found += 1
                assert by_id[row["id"]] == row | {"_distance": pytest.approx(row["_distance"], rel=1e-3, abs=1e-4)}
            else:  # rows with equal codes tie, and either may take the last place
                found += row["_distance"] == pytest.approx(ours["_distance"][-1].as_py(), rel=1e-5)
    return found / total


@pytest.mark.parametrize("run", WAYS)
def test_filtered_scan(items_server, items_root, run):
    condition = "price < 50 AND category = 'café'"
    expected = lance.dataset(items_root / "items.lance").to_table(columns=["id", "name"], filter=condition)
    assert expected.num_rows > 100
    assert run(items_server, f"SELECT id, name FROM items WHERE {condition};").equals(expected)


@pytest.mark.parametrize("run", WAYS)
def test_indexed_search(items_server, items_root, run):
    table = lance.dataset(items_root / "items.lance")
    pairs = [(run(items_server, SEARCH, q.tolist()), nearest(table, q, nprobes=20)) for q in QUERIES]
    assert pairs[0][0].schema.types == pairs[0][1].schema.types
    assert agreement(pairs) >= 0.99


def test_every_spelling_of_a_vector(items_server):
    query = QUERIES[0]
    expected = by_ticket(items_server, SEARCH, query.tolist())
    assert expected.num_rows == 10
    packed = {"float32": base64.b64encode(query.tobytes()).decode()}
    assert by_ticket(items_server, SEARCH, packed).equals(expected)
    assert items_server.sql(SEARCH, str(query.tolist())).equals(expected)
    for literal in (f"{query.tolist()}", f"ARRAY{query.tolist()}", f"'{query.tolist()}'"):
        assert by_ticket(items_server, SEARCH.replace("?", literal)).equals(expected)
    with items_server.adbc().cursor() as cursor:
        for kind in (pa.list_(pa.float32(), items.DIMENSION), pa.list_(pa.float32()), pa.large_list(pa.float64())):
            cursor.execute(SEARCH, pa.record_batch([pa.array([query.tolist()], kind)], ["q"]))
            assert cursor.fetch_arrow_table().equals(expected)


@pytest.mark.parametrize("metric", ["l2", "cosine", "dot"])
@pytest.mark.parametrize("kind", ["IVF_PQ", "IVF_FLAT"])
def test_search_after_appends_and_deletes(serve, tmp_path, kind, metric):
    path = tmp_path / "items.lance"
    options = {"num_sub_vectors": 4, "max_iters": 3} if kind == "IVF_PQ" else {}
    lance.write_dataset(items.items(0, 1500), path).create_index(
        "vec", kind, metric=metric, num_partitions=8, **options
    )
    lance.write_dataset(items.items(1500, 500), path, mode="append").optimize.optimize_indices(num_indices_to_merge=0)
    table = lance.write_dataset(items.items(2000, 100), path, mode="append")
    table.delete("id % 7 = 0")
    server = serve(tmp_path)

    def compare(arguments, **options):
        sql = f"SELECT id, price, _distance FROM vector_search('items', 'vec', ?, k => 10, {arguments})"
        return agreement(
            (server.sql(sql, q.tolist()), nearest(table, q, metric=metric, **options)) for q in QUERIES[:15]
        )

    assert compare("nprobes => 8, refine_factor => 20", nprobes=8, refine_factor=20) >= 0.99
    filtered = {"filter": "price < 30", "prefilter": True}
    assert compare("nprobes => 8, refine_factor => 20, filter => 'price < 30'", use_index=False, **filtered) >= 0.99
    assert compare(f"use_index => false, metric => '{metric}'", use_index=False) == 1


def varied_table(rows):
    rng = np.random.default_rng(5)

    def column(values, kind):
        return pa.array(values, kind, mask=rng.random(rows) < 0.1)

    columns = {"id": pa.array(np.arange(rows))}
    for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"):
        limits = np.iinfo(name)
        columns[name] = column(rng.integers(limits.min, limits.max, rows, name, endpoint=True), None)
    columns["float32"] = column(rng.normal(size=rows).astype(np.float32), None)
    columns["float64"] = column(rng.normal(size=rows), None)
    columns["runs"] = column(np.arange(rows) // 500, None)
    columns["flag"] = column(rng.random(rows) < 0.5, None)
    columns["label"] = column([f"größe {i % 5}" for i in range(rows)], pa.string())
    columns["text"] = column([f"row {i} says " * (i % 9) for i in range(rows)], pa.string())
    columns["long text"] = column([f"{i:x}" * 90 for i in range(rows)], pa.large_string())
    columns["at"] = column(rng.integers(0, 2**50, rows), pa.timestamp("us"))
    columns["zoned"] = column(rng.integers(0, 2**60, rows), pa.timestamp("ns", "Europe/Paris"))
    columns["nothing"] = pa.nulls(rows, pa.int32())
    floats = pa.array(rng.normal(size=rows * 8).astype(np.float32))
    columns["vec"] = pa.FixedSizeListArray.from_arrays(floats, 8, mask=pa.array(rng.random(rows) < 0.1))
    return pa.table(columns)


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_scans_equal_pylance_value_for_value_and_type_for_type(serve, tmp_path, version):
    path = tmp_path / "varied.lance"
    table = lance.write_dataset(varied_table(20_000), path, data_storage_version=version, max_rows_per_file=12_000)
    table.add_columns({"twice": "id * 2"})
    table.delete("id < 9000 AND id % 10 > 0")  # enough rows for a bitmap file
    table.delete("id IN (12001, 19999)")
    server = serve(tmp_path)
    for run in WAYS:
        assert run(server, "SELECT * FROM varied").equals(table.to_table())
    some = server.sql("SELECT text, id FROM varied WHERE flag AND float64 > 0 LIMIT 700 OFFSET 10")
    assert some.equals(table.to_table(columns=["text", "id"], filter="flag AND float64 > 0").slice(10, 700))


def test_the_next_statement_sees_a_commit_by_pylance(serve, items_root, tmp_path):
    root = shutil.copytree(items_root, tmp_path / "root")
    path, server = root / "items.lance", serve(root)
    with server.adbc().cursor() as cursor:  # one cursor keeps one prepared statement

        def ids():
            cursor.execute("SELECT id FROM items")
            return cursor.fetch_arrow_table()["id"].to_pylist()

        assert ids() == list(range(4000))
        added = items.items(4000, 3)
        table = lance.write_dataset(added, path, mode="append")
        assert ids() == list(range(4003))
        assert server.sql(SEARCH, added["vec"][1].as_py())["id"][0].as_py() == 4001
        table.delete("id = 4001")
        assert 4001 not in ids()
        assert 4001 not in server.sql(SEARCH, added["vec"][1].as_py())["id"].to_pylist()
        for first in (10, 20):  # the second table repeats the first one's version number
            shutil.rmtree(path)
            lance.write_dataset(items.items(first, 2), path)
            assert ids() == [first, first + 1]
    lance.write_dataset(pa.table({"n": [1]}), root / "later.lance")
    assert server.sql("SELECT n FROM later").to_pylist() == [{"n": 1}]


def test_explain_names_the_operators(items_server):
    plan = "\n".join(items_server.sql("EXPLAIN " + SEARCH, QUERIES[0].tolist())["plan"].to_pylist())
    assert "IvfSearch" in plan and "Take" in plan
    assert "FragmentScan" in "".join(items_server.sql("EXPLAIN SELECT id FROM items")["plan"].to_pylist())
