"""Each way of sending a write commits once, or not at all. pylance reads the result."""

import json

import adbc_driver_manager
import flightsql
import lance
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import flight

from testdata.serving import items

ROWS = pa.table({"id": [1, 2, 3], "name": ["a", None, "é"]})
Descriptor = flight.FlightDescriptor


@pytest.fixture
def server(serve, tmp_path):
    lance.write_dataset(ROWS, tmp_path / "t.lance")
    return serve(tmp_path)


def state(server, name="t"):
    table = lance.dataset(server.root / f"{name}.lance")
    return table.version, sorted(table.to_table()["id"].to_pylist())


def action(client, body):
    (result,) = client.do_action(("sql", body.encode()))
    return json.loads(result.body.to_pybytes())


def test_an_unfetched_write_is_applied_once(server):
    connection = server.adbc()
    for i in range(10):
        with connection.cursor() as cursor:
            cursor.execute("INSERT INTO t VALUES (?, 'x')", (10 + i,))
            assert cursor.rowcount == 1
    assert state(server) == (11, [1, 2, 3, *range(10, 20)])


def test_only_get_flight_info_runs_a_write_sent_as_a_query(server):
    client, sql = server.flight(), "DELETE FROM t WHERE id < 3"
    client.get_schema(Descriptor.for_command(sql))
    with server.adbc().cursor() as cursor:
        cursor.adbc_prepare(sql)
        assert cursor.adbc_execute_schema(sql).names == []
    with pytest.raises(pa.ArrowInvalid):
        client.do_get(flight.Ticket(sql)).read_all()
    with pytest.raises(pa.ArrowInvalid, match="reads only"):
        client.do_exchange(Descriptor.for_command(sql))[1].read_all()
    assert state(server) == (1, [1, 2, 3])
    ticket = client.get_flight_info(Descriptor.for_command(sql)).endpoints[0].ticket
    assert state(server) == (2, [3])
    lance.write_dataset(ROWS, server.root / "t.lance", mode="append")
    for _ in range(2):
        assert client.do_get(ticket).read_all().to_pylist() == [{"rows_affected": 2, "version": 2}]
    assert state(server) == (3, [1, 2, 3, 3])


def test_the_sql_action(server):
    client = server.flight()
    assert action(client, "UPDATE t SET id = id + 10 WHERE id > 1") == {"rows_affected": 2, "version": 2}
    request = json.dumps({"sql": "INSERT INTO t VALUES (?, ?)", "params": [4, None]})
    assert action(client, request) == {"rows_affected": 1, "version": 3}
    assert action(client, "SELECT * FROM t") == {"rows_affected": 4, "version": None}
    assert state(server) == (3, [1, 4, 12, 13])


def test_many_parameter_rows_are_one_commit(server):
    with server.adbc().cursor() as cursor:
        cursor.executemany("INSERT INTO t VALUES (?, ?)", [(i, f"n{i}") for i in range(4, 2000)])
        assert (cursor.rowcount, state(server)) == (1996, (2, list(range(1, 2000))))
        cursor.executemany("DELETE FROM t WHERE id >= ? AND id < ?", [(5, 1000), (1000, 2000)])
        assert (cursor.rowcount, state(server)) == (1995, (3, [1, 2, 3, 4]))
        cursor.execute("INSERT INTO t VALUES (?, ?)", pa.table({"a": [5, 6], "b": ["x", "y"]}))
        assert (cursor.rowcount, state(server)) == (2, (4, [1, 2, 3, 4, 5, 6]))
        with pytest.raises(adbc_driver_manager.ProgrammingError, match="oops"):
            cursor.executemany("INSERT INTO t VALUES (?, ?)", [("7", "x"), ("oops", "y")])
        cursor.executescript("DELETE FROM t WHERE id > 1")
    assert state(server)[1] == [1]


@pytest.mark.parametrize(
    ("mode", "if_present", "if_absent"),
    [
        ("create", "ALREADY_EXISTS", [7]),
        ("append", [1, 2, 3, 7], "NOT_FOUND"),
        ("replace", [7], [7]),
        ("create_append", [1, 2, 3, 7], [7]),
    ],
)
def test_ingest_modes(server, mode, if_present, if_absent):
    rows = pa.table({"id": [7], "name": ["g"]})
    for name, expected in [("t", if_present), ("fresh", if_absent)]:
        with server.adbc().cursor() as cursor:
            if isinstance(expected, str):
                with pytest.raises(adbc_driver_manager.ProgrammingError, match=expected):
                    cursor.adbc_ingest(name, rows, mode=mode)
            else:
                assert cursor.adbc_ingest(name, rows, mode=mode) == 1
                assert state(server, name)[1] == expected


def test_ingest_of_no_rows_of_one_large_batch_and_into_a_schema(server):
    large = items.items(0, 60_000)
    with server.adbc().cursor() as cursor:
        assert cursor.adbc_ingest("empty", ROWS.to_batches()[0].slice(0, 0)) == 0
        assert cursor.adbc_ingest("large", large, db_schema_name="sales", catalog_name="javelin") == large.num_rows
    assert lance.dataset(server.root / "empty.lance").schema == ROWS.schema
    assert lance.dataset(server.root / "sales/large.lance").to_table().equals(large)
    with server.adbc().cursor() as cursor, pytest.raises(adbc_driver_manager.NotSupportedError, match="temporary"):
        cursor.adbc_ingest("scratch", ROWS, temporary=True)


def test_put_by_path_creates_and_then_appends(server):
    for version in (1, 2):
        writer, replies = server.flight().do_put(Descriptor.for_path("fresh"), ROWS.schema)
        with writer:
            writer.write_table(ROWS, max_chunksize=1)
            writer.done_writing()
            assert json.loads(replies.read().to_pybytes()) == {"rows_affected": 3, "version": version}
    assert state(server, "fresh") == (2, [1, 1, 2, 2, 3, 3])


def test_an_upload_whose_source_fails_commits_nothing(server):
    def source():
        yield from ROWS.to_batches()
        raise ValueError("the source broke")

    with server.adbc().cursor() as cursor, pytest.raises(Exception, match="the source broke"):
        cursor.adbc_ingest("t", pa.RecordBatchReader.from_batches(ROWS.schema, source()), mode="append")
    server.stop()
    assert state(server) == (1, [1, 2, 3])


def test_data_frames_write(server):
    connection = server.adbc()
    pd.DataFrame({"id": [8, 9]}).to_sql("t", connection, if_exists="replace", index=False)
    pl.DataFrame({"id": [5], "name": ["e"]}).write_database("u", connection, engine="adbc")
    assert (state(server)[1], state(server, "u")[1]) == ([8, 9], [5])


def test_a_read_only_server_refuses_every_way(serve, tmp_path):
    lance.write_dataset(ROWS, tmp_path / "t.lance")
    server = serve(tmp_path, "--read-only")
    with pytest.raises(flight.FlightUnauthorizedError):
        action(server.flight(), "DELETE FROM t")
    with pytest.raises(flight.FlightUnauthorizedError):
        server.flight().do_put(Descriptor.for_path("t"), ROWS.schema)[0].close()
    for write in (
        lambda cursor: cursor.execute("DELETE FROM t"),
        lambda cursor: cursor.executemany("DELETE FROM t WHERE id = ?", [(1,), (2,)]),
        lambda cursor: cursor.adbc_ingest("t", ROWS, mode="replace"),
    ):
        with server.adbc().cursor() as cursor, pytest.raises(adbc_driver_manager.Error, match="PermissionDenied"):
            write(cursor)
    assert state(server) == (1, [1, 2, 3])


@pytest.mark.full
def test_jdbc_updates(server, jdbc):
    jdbc.connect(server.port)
    assert jdbc.call("statement", "UPDATE t SET id = id + 10 WHERE id > 1") == 2
    assert jdbc.batch("INSERT INTO t VALUES (?, ?)", [(4, "d"), (5, None)]) == 2
    jdbc.call("close")
    assert state(server) == (3, [1, 4, 5, 12, 13])


def test_a_header_makes_a_list_column_a_vector(server):
    connection = server.adbc(db_kwargs={"adbc.flight.sql.rpc.call_header.javelin-vector-columns": "vec"})
    with connection.cursor() as cursor:
        cursor.adbc_ingest("fresh", pa.table({"vec": [[1.0, 2.0], [3.0, 4.0]]}))
    written = lance.dataset(server.root / "fresh.lance").to_table()["vec"]
    assert (written.type.list_size, written.to_pylist()) == (2, [[1, 2], [3, 4]])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_client_that_binds_unions_and_keeps_its_first_handle(server):
    connection = flightsql.connect(flightsql.FlightSQLClient(host="127.0.0.1", port=server.port, insecure=True))
    connection.cursor().executemany("INSERT INTO t VALUES (?, ?)", [(4, "d"), (5, "e")])
    assert state(server)[1] == [1, 2, 3, 4, 5]
