"""Columns of uncommon types go through every statement that writes, and pylance reads the same values back."""

import datetime as dt
import uuid
from decimal import Decimal

import lance
import numpy as np
import pyarrow as pa
import pytest

NOON = dt.datetime(2024, 7, 1, 12)
KEY = uuid.UUID(int=3**80)
POINT = pa.struct([("x", pa.int32()), ("name", pa.large_string())])
HALVES = [np.float16(1.5), np.float16(-2)], [np.float16(0.25), np.float16(4)]

# Each column's type, two values, and the first of them as SQL.
COLUMNS = {
    "dictionary": (pa.dictionary(pa.int8(), pa.string()), "a", "b", "'a'"),
    "numbers_dictionary": (pa.dictionary(pa.uint16(), pa.int64()), 5, 6, "5"),
    "json": (pa.json_(), '{"a":1}', '[1,"x"]', """'{"a": 1}'"""),
    "half": (pa.float16(), HALVES[0][0], HALVES[1][0], "1.5"),
    "half_vector": (pa.list_(pa.float16(), 2), *HALVES, "[1.5, -2]"),
    "byte_vector": (pa.list_(pa.uint8(), 2), [1, 255], [3, 4], "[1, 255]"),
    "multivector": (pa.list_(pa.list_(pa.float32(), 2)), [[1, 2], [3, 4]], [[5, 6]], "[[1, 2], [3, 4]]"),
    "tensor": (pa.fixed_shape_tensor(pa.float32(), [1, 2]), [1, 2], [3, 4], "[1, 2]"),
    "struct": (POINT, {"x": 1, "name": "é"}, {"x": None, "name": "b"}, "{'name': 'é', 'x': 1}"),
    "structs": (pa.large_list(POINT), [{"x": 1, "name": "a"}, None], [], "[{'x': 1, 'name': 'a'}, NULL]"),
    "json_inside": (pa.struct([("j", pa.json_())]), {"j": "[1]"}, {"j": "2"}, "{'j': '[1]'}"),
    "dictionaries": (pa.list_(pa.dictionary(pa.int8(), pa.string())), ["a", "b"], ["c"], "['a', 'b']"),
    "required_items": (pa.list_(pa.field("element", pa.int32(), False)), [1], [2, 3], "[1]"),
    "map": (pa.map_(pa.string(), pa.int32()), [("k", 1)], [], "[{'key': 'k', 'value': 1}]"),
    "zoned": (pa.timestamp("ms", "Asia/Tokyo"), NOON, NOON.replace(year=1960), "'2024-07-01 14:00:00+02'"),
    "nanos": (pa.timestamp("ns"), NOON, NOON.replace(hour=1), "TIMESTAMP '2024-07-01 12:00:00'"),
    "date64": (pa.date64(), NOON.date(), dt.date(1960, 1, 1), "'2024-07-01'"),
    "time32": (pa.time32("s"), NOON.time(), dt.time(1, 2, 3), "'12:00:00'"),
    "duration": (pa.duration("ms"), dt.timedelta(days=2), dt.timedelta(seconds=-1), "INTERVAL 2 DAY"),
    "large_string": (pa.large_string(), "é", "x" * 100_000, "'é'"),
    "large_binary": (pa.large_binary(), b"\xff", b"", r"'\xFF'::BLOB"),
    "fixed_binary": (pa.binary(2), b"ab", b"cd", "'ab'"),
    "uuid": (pa.uuid(), KEY.bytes, b"b" * 16, f"'{KEY}'"),
    "wide_decimal": (pa.decimal256(38, 2), Decimal("9" * 36 + ".01"), Decimal("-1.5"), f"'{'9' * 36}.01'"),
    "unsigned": (pa.uint64(), 2**64 - 1, 0, str(2**64 - 1)),
    "blob": (pa.large_binary(), b"ab", b"c" * 5000, "'ab'"),
}


def column(kind, values):
    if isinstance(kind, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(kind, pa.array(values, kind.storage_type))
    if pa.types.is_struct(kind) and kind[0].type == pa.json_():
        return pa.array(values, pa.struct([("j", pa.string())])).cast(kind)
    return pa.array(values, kind)


@pytest.fixture(scope="module")
def server(tmp_path_factory, serve_module):
    return serve_module(tmp_path_factory.mktemp("types"))


@pytest.mark.parametrize("name", COLUMNS)
def test_values_survive_every_statement(server, name):
    kind, a, b, literal = COLUMNS[name]
    path, t = server.root / f"t_{name}.lance", f"t_{name}"
    field = pa.field("c", kind, metadata={"lance-encoding:blob": "true"} if name == "blob" else None)
    schema = pa.schema([("id", pa.int64()), field])
    version = "2.1" if name == "blob" else "2.2"
    data = pa.table([[0, 1, 2], column(kind, [a, b, None])], schema=schema)
    stored = lance.write_dataset(data, path, max_rows_per_file=2, data_storage_version=version).schema
    want, cursor = {0: a, 1: b, 2: None}, server.adbc().cursor()

    def run(statement, changes, rows=None, at=path):
        cursor.executescript(statement) if rows is None else cursor.executemany(statement, rows)
        want.update(changes)
        table = lance.dataset(at).scanner(blob_handling="all_binary").to_table().sort_by("id")
        got = dict(zip(table["id"].to_pylist(), table["c"].to_pylist(), strict=True))
        assert got == dict(zip(want, column(kind, list(want.values())).to_pylist(), strict=True)), statement
        stored_type = lance.dataset(at).schema.field("c").type
        if name == "blob" and at != path:  # a new table has version 2.2, with a blob type of its own
            assert stored_type.extension_name == "lance.blob.v2"
        else:
            assert stored_type == stored.field("c").type, statement

    def bound(ids, values):
        return pa.table({"id": ids, "c": column(kind, values)})

    run(f"INSERT INTO {t} VALUES (3, {literal})", {3: a})
    run(f"INSERT INTO {t} VALUES (4, {literal}), (5, NULL)", {4: a, 5: None})
    run(f"INSERT INTO {t} (id) VALUES (6)", {6: None})
    run(f"INSERT INTO {t} SELECT id + 10, c FROM {t} WHERE id < 3", {10: a, 11: b, 12: None})
    run(f"INSERT INTO {t} VALUES (?, ?)", {20: b, 21: None}, bound([20, 21], [b, None]))
    run(f"INSERT INTO {t} VALUES (?, ?)", {22: a}, bound([22], [a]))
    run(f"UPDATE {t} SET id = id WHERE id < 12", {})
    run(f"UPDATE {t} SET c = {literal} WHERE id = 2", {2: a})
    run(f"UPDATE {t} SET c = CASE WHEN id = 0 THEN NULL ELSE c END WHERE id < 2", {0: None})
    run(f"UPDATE {t} SET c = (SELECT c FROM {t} WHERE id = 1) WHERE id = 6", {6: b})
    both = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    run(f"MERGE INTO {t} USING (SELECT id * 30 AS id, c FROM {t} WHERE id < 2) s USING (id) {both}", {30: b})
    run(f"MERGE INTO {t} USING (SELECT ? id, ? c) s USING (id) {both}", {0: a, 31: b}, bound([0, 31], [a, b]))
    arms = f"WHEN MATCHED THEN UPDATE SET c = {literal} WHEN NOT MATCHED THEN INSERT VALUES (s.id, {literal})"
    run(f"MERGE INTO {t} USING (VALUES (12), (32)) s(id) USING (id) {arms}", {12: a, 32: a})
    run(f"ALTER TABLE {t} ADD COLUMN more INTEGER DEFAULT 1", {})
    run(f"ALTER TABLE {t} ALTER COLUMN id TYPE INTEGER", {})
    run(f"CALL compact('{t}')", {})
    run(f"CREATE TABLE copy_{name} AS SELECT * FROM {t}", {}, at=server.root / f"copy_{name}.lance")
    lance.dataset(path).validate()
    cursor.close()


def test_a_uuid_is_found_by_its_spelling(server):
    rows = pa.table({"id": [1, 2], "u": column(pa.uuid(), [KEY.bytes, b"b" * 16])})
    lance.write_dataset(rows, server.root / "keyed.lance")
    for condition, *params in [[f"u = '{KEY}'"], [f"u IN ('{str(KEY).upper()}', NULL)"], ["u = ?", str(KEY)]]:
        assert server.sql(f"SELECT id FROM keyed WHERE {condition}", *params).to_pylist() == [{"id": 1}], condition
    server.sql(f"DELETE FROM keyed WHERE u <> '{KEY}'")
    assert lance.dataset(server.root / "keyed.lance").to_table()["id"].to_pylist() == [1]


@pytest.mark.parametrize("version", ["2.0", "2.2"])
@pytest.mark.parametrize(
    "statement",
    [
        "CALL compact('t')",
        "UPDATE t SET id = id",
        "UPDATE t SET c = 'v' || id",
        "CREATE OR REPLACE TABLE t AS SELECT * FROM t",
        "MERGE INTO t USING (SELECT id FROM t ORDER BY id % 7) s USING (id) WHEN MATCHED THEN UPDATE SET id = s.id "
        "WHEN NOT MATCHED THEN INSERT *",
    ],
)
def test_fragments_with_more_values_than_one_dictionary_holds(tmp_path, serve, version, statement):
    want = [{"id": i, "c": f"v{i}", "vec": [i, 0]} for i in range(600)]
    schema = pa.schema([("id", pa.int64()), ("c", COLUMNS["dictionary"][0]), ("vec", pa.list_(pa.float32(), 2))])
    for start in range(0, 600, 50):
        rows = pa.Table.from_pylist(want[start : start + 50], schema)
        lance.write_dataset(rows, tmp_path / "t.lance", mode="append", data_storage_version=version)
    server = serve(tmp_path)
    server.sql(statement)
    assert sorted(lance.dataset(tmp_path / "t.lance").to_table().to_pylist(), key=lambda row: row["id"]) == want
    assert server.sql("SELECT id, c, vec FROM vector_search('t', 'vec', [0, 0], k => 600)").to_pylist() == want
