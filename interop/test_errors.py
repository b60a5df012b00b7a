"""Bad input gets a clear error with the right status code, and the server goes on."""

import shutil

import adbc_driver_manager
import pyarrow as pa
import pytest
from flight_calls import by_descriptor, by_ticket
from pyarrow import flight

from testdata.serving import items

SEARCH = "SELECT id FROM vector_search('items', 'vec', ?, k => 3)"
GOOD = [0.5] * items.DIMENSION
PYARROW_ERRORS = {
    "InvalidArgument": pa.ArrowInvalid,
    "NotFound": pa.ArrowKeyError,
    "ResourceExhausted": pa.ArrowInvalid,
}


def assert_alive(server):
    assert by_ticket(server, "SELECT 1 AS one").to_pylist() == [{"one": 1}]


def adbc_error(server, sql, *params):
    with pytest.raises((adbc_driver_manager.Error, OSError, pa.ArrowException)) as raised:
        server.sql(sql, *params)
    return str(raised.value)


CASES = {
    "short vector": (SEARCH, [[1.0, 2.0, 3.0]], "InvalidArgument", ["3", "32"]),
    "NaN": (SEARCH, [[float("nan"), *GOOD[1:]]], "InvalidArgument", ["NaN"]),
    "unknown table": ("SELECT * FROM itmes", [], "NotFound", ["itmes", "items"]),
    "unknown table in a search": (SEARCH.replace("items", "item"), [GOOD], "NotFound", ["items"]),
    "unknown column": ("SELECT pricee FROM items", [], "InvalidArgument", ["pricee", '"price"']),
    "unknown vector column": (SEARCH.replace("'vec'", "'vex'"), [GOOD], "InvalidArgument", ["vex", '"vec"']),
    "unknown version": ("SELECT id FROM items AT (VERSION => 77)", [], "NotFound", ["77"]),
    "syntax": ("SELECT id\nFROM items WHERE WHERE", [], "InvalidArgument", ["line 2", "column 18"]),
    "missing parameter": (SEARCH, [], "InvalidArgument", ["parameter"]),
    "nested brackets": ("SELECT " + "(" * 100_000 + "1" + ")" * 100_000, [], "ResourceExhausted", ["nest"]),
    "nested lists": ("SELECT " + "[" * 100_000 + "1" + "]" * 100_000, [], "ResourceExhausted", ["nest"]),
    "long name": (f'SELECT "{"é" * 30_000}" FROM items', [], "InvalidArgument", ["ééé"]),
    "path out of the root": ('SELECT * FROM "../items"', [], "InvalidArgument", ["../items"]),
}


@pytest.mark.parametrize(("sql", "params", "code", "words"), CASES.values(), ids=CASES)
def test_bad_statement(items_server, sql, params, code, words):
    messages = [adbc_error(items_server, sql, *params)]
    assert f"({code};" in messages[0]
    for run in (by_ticket, by_descriptor):
        with pytest.raises(PYARROW_ERRORS[code]) as raised:
            run(items_server, sql, *params)
        messages.append(str(raised.value))
    for message in messages:
        assert [word for word in words if word not in message] == [], message
    assert_alive(items_server)


@pytest.mark.parametrize(
    ("ticket", "words"),
    [
        (b"", "ticket is not"),
        (b"\xff\xfe\x00garbage", "ticket is not"),
        (b"garbage", "line 1"),
        (b'{"sql": ', "not JSON"),
        (b'{"sql": 1}', '"sql" cannot be a JSON number'),
        (b'{"sql": "SELECT 1", "parms": []}', "parms"),
        (b'{"sql": "SELECT ?", "params": [[1, "a"]]}', "parameter 1"),
        (b'{"sql": "SELECT ?", "params": [{"float32": "AAA="}]}', "float32"),
        (b'{"sql": "SELECT ?", "params": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "depth"),
        (b"\n\x1btype.googleapis.com/no.Such", "no.Such"),
    ],
    ids=range(10),
)
def test_garbage_ticket(items_server, ticket, words):
    with pytest.raises(pa.ArrowInvalid, match=words):
        items_server.flight().do_get(flight.Ticket(ticket)).read_all()
    assert_alive(items_server)


def test_a_cut_off_ticket_is_refused(items_server):
    client = items_server.flight()
    ticket = client.get_flight_info(flight.FlightDescriptor.for_path("items")).endpoints[0].ticket.ticket
    for length in range(0, len(ticket), 7):
        with pytest.raises(pa.ArrowInvalid):
            client.do_get(flight.Ticket(ticket[:length])).read_all()


@pytest.mark.parametrize(
    ("pattern", "sql", "params"),
    [
        ("data/*.lance", "SELECT * FROM items", []),
        ("_indices/*/index.idx", SEARCH, [GOOD]),
        ("_indices/*/auxiliary.idx", SEARCH, [GOOD]),
        ("_versions/*.manifest", "SELECT * FROM items", []),
    ],
)
def test_a_cut_off_file_is_data_loss(serve, items_root, tmp_path, pattern, sql, params):
    root = shutil.copytree(items_root, tmp_path / "root")
    cut = sorted((root / "items.lance").glob(pattern))[0]
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    server = serve(root)
    message = adbc_error(server, sql, *params)
    assert "DataLoss" in message and cut.name in message
    with pytest.raises(flight.FlightError, match=cut.name):
        by_ticket(server, sql, *params)
    assert server.sql("SELECT order_id FROM sales.orders").num_rows == 3
    assert [b"sales", b"orders"] in [info.descriptor.path for info in server.flight().list_flights()]
