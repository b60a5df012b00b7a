"""Plain Flight, as pyarrow speaks it."""

import json
import shutil
import time
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pytest
from flight_calls import by_ticket
from pyarrow import flight

from testdata.serving import items

MIB = 1 << 20
Descriptor = flight.FlightDescriptor


def headers(**values):
    return flight.FlightCallOptions(headers=[(f"javelin-{k}".encode(), str(v).encode()) for k, v in values.items()])


@pytest.mark.parametrize("path", [["items"], ["main", "items"], ["sales", "orders"], ["javelin", "sales", "orders"]])
def test_a_path_names_a_table(items_server, items_root, path):
    expected = lance.dataset(items_root / ("items.lance" if "items" in path else "sales/orders.lance")).to_table()
    client, descriptor = items_server.flight(), Descriptor.for_path(*path)
    info = client.get_flight_info(descriptor)
    (endpoint,) = info.endpoints
    assert (info.descriptor, info.total_bytes, endpoint.locations) == (descriptor, -1, [])
    assert info.schema == client.get_schema(descriptor).schema == expected.schema
    assert client.do_get(endpoint.ticket).read_all().equals(expected)


def test_bad_paths(items_server):
    client = items_server.flight()
    with pytest.raises(pa.ArrowKeyError, match="items"):
        client.get_flight_info(Descriptor.for_path("itmes"))
    with pytest.raises(pa.ArrowKeyError):
        client.get_flight_info(Descriptor.for_path('items" --'))
    with pytest.raises(pa.ArrowInvalid, match="names no table"):
        client.get_flight_info(Descriptor.for_path("a", "b", "c", "d"))


def test_list_flights(items_server):
    client = items_server.flight()
    listed = {tuple(info.descriptor.path): info for info in client.list_flights()}
    assert {path: info.total_records for path, info in listed.items()} == {(b"items",): 4000, (b"sales", b"orders"): 3}
    for info in listed.values():
        rows = client.do_get(info.endpoints[0].ticket).read_all()
        assert (rows.schema, rows.num_rows) == (info.schema, info.total_records)


def test_an_empty_result_has_its_schema(items_server):
    rows = by_ticket(items_server, "\n SELECT id, name FROM items WHERE id < 0")
    assert (rows.num_rows, rows.schema.types) == (0, [pa.int64(), pa.string()])


def test_json_parameters(items_server):
    values = [1, 2**64 - 1, 2.5, "é'\"", True, ["a", None], [1, 2]]
    types = ["INTEGER", "UBIGINT", "DOUBLE", "VARCHAR", "BOOLEAN", "VARCHAR[]", "BIGINT[]"]
    rows = by_ticket(items_server, "SELECT " + ", ".join(f"?::{t} AS c{i}" for i, t in enumerate(types)), *values)
    assert list(rows.to_pylist()[0].values()) == values
    assert by_ticket(items_server, "SELECT id FROM items WHERE id = ?", None).num_rows == 0


def test_a_ticket_pins_its_version_and_any_replica_redeems_it(serve, items_root, tmp_path):
    root = shutil.copytree(items_root, tmp_path / "root")
    first = serve(root)
    command = json.dumps({"sql": "SELECT id FROM items WHERE id >= ?", "params": [3998]})
    ticket = first.flight().get_flight_info(Descriptor.for_command(command)).endpoints[0].ticket
    first.stop()
    lance.write_dataset(items.items(4000, 5), root / "items.lance", mode="append")
    client = serve(root).flight()
    for _ in range(2):
        assert client.do_get(ticket).read_all()["id"].to_pylist() == [3998, 3999]


def test_partitions_split_a_scan_only(items_server):
    client, options = items_server.flight(), headers(partitions=3)
    info = client.get_flight_info(Descriptor.for_command("SELECT id FROM items"), options)
    parts = [client.do_get(endpoint.ticket).read_all()["id"].to_pylist() for endpoint in info.endpoints]
    assert len(parts) == 3 and all(parts) and sum(parts, []) == list(range(4000))
    assert len(client.get_flight_info(Descriptor.for_command("SELECT id FROM items LIMIT 5"), options).endpoints) == 1
    with pytest.raises(pa.ArrowInvalid, match="javelin-partitions"):
        client.get_flight_info(Descriptor.for_path("items"), headers(partitions="many"))


@pytest.mark.parametrize("codec", ["lz4", "zstd"])
def test_compression_on_request(items_server, codec):
    rows = items_server.flight().do_get(flight.Ticket("SELECT * FROM items"), headers(compression=codec)).read_all()
    assert rows.equals(by_ticket(items_server, "SELECT * FROM items"))


def test_an_exchange_answers_each_row_as_it_arrives(items_server):
    sql = "SELECT id, _distance FROM vector_search('items', 'vec', ?, k => 4) WHERE id >= ?"
    queries = items.vectors(3, seed=4).tolist()
    rows = pa.record_batch({"q": queries, "least": [0, 10**6, 0]})
    writer, reader = items_server.flight().do_exchange(Descriptor.for_command(sql))
    with writer:
        writer.begin(rows.schema)
        writer.write_batch(rows.slice(0, 1))
        answers = [reader.read_chunk().data]
        writer.write_batch(rows.slice(1))
        writer.done_writing()
        answers += [chunk.data for chunk in reader]
    assert [answer["query_index"].to_pylist() for answer in answers] == [[0] * 4, [], [2] * 4]
    for i in (0, 2):
        assert (
            answers[i].drop_columns("query_index").to_pylist()
            == by_ticket(items_server, sql, queries[i], 0).to_pylist()
        )


def test_actions_are_listed_and_unknown_ones_refused(items_server):
    client = items_server.flight()
    assert {"sql", "CreatePreparedStatement", "CloseSession"} <= {action.type for action in client.list_actions()}
    with pytest.raises(pa.ArrowNotImplementedError, match="frobnicate"):
        list(client.do_action("frobnicate"))


def test_a_login_is_accepted_without_authentication(items_server):
    client = items_server.flight()
    options = flight.FlightCallOptions(headers=[client.authenticate_basic_token("any", "thing")])
    assert client.do_get(flight.Ticket("SELECT 1"), options).read_all().num_rows == 1


@pytest.fixture(scope="module")
def wide_root(tmp_path_factory):
    """A table of 384 MiB, in rows of 6 KiB."""
    root = tmp_path_factory.mktemp("wide")
    floats = np.random.default_rng(1).random(4096 * 1536, np.float32)
    chunk = pa.record_batch({"vec": pa.FixedSizeListArray.from_arrays(floats, 1536)})
    lance.write_dataset(pa.RecordBatchReader.from_batches(chunk.schema, [chunk] * 16), root / "wide.lance")
    yield root
    shutil.rmtree(root)


def process_figure(server, file, name):
    lines = Path(f"/proc/{server.pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name))


def bytes_read_once_idle(server):
    before, now = -1, process_figure(server, "io", "rchar")
    while now - before > 4096:
        time.sleep(0.4)
        before, now = now, process_figure(server, "io", "rchar")
    return now


def test_a_large_scan_fits_small_messages_and_little_memory(serve, wide_root):
    server = serve(wide_root)
    client = server.flight(generic_options=[("grpc.max_receive_message_length", 4 * MIB)])
    assert sum(chunk.data.num_rows for chunk in client.do_get(flight.Ticket("SELECT * FROM wide"))) == 16 * 4096
    assert process_figure(server, "status", "VmHWM") * 1024 < 256 * MIB


def test_a_slow_client_slows_the_reads_and_a_cancelled_one_stops_them(serve, wide_root):
    server = serve(wide_root)
    client = server.flight(generic_options=[("grpc.http2.bdp_probe", 0)])
    reader = client.do_get(flight.Ticket("SELECT * FROM wide"))
    reader.read_chunk()
    stalled = bytes_read_once_idle(server)
    assert stalled < 96 * MIB
    received = 0
    while received < stalled:
        received += reader.read_chunk().data.nbytes
    resumed = bytes_read_once_idle(server)
    assert stalled < resumed < 2 * stalled + 32 * MIB
    reader.cancel()
    assert bytes_read_once_idle(server) < resumed + 16 * MIB
    server.stop()  # would wait for a scan that was still open
