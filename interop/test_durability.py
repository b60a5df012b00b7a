"""No acknowledged write is lost and none is half applied, whatever stops or races it."""

import collections
import contextlib
import itertools
import random
import resource
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import lance
import pyarrow as pa
import pytest
from pyarrow import flight
from writing import points, put, run, start_put

ROWS_A_WRITE = 20

UPLOAD_AND_WAIT = """
import sys, time, pyarrow as pa, pyarrow.flight as flight
rows = pa.table({"id": range(1000)})
writer, _ = flight.connect(sys.argv[1]).do_put(flight.FlightDescriptor.for_path("t"), rows.schema)
writer.write_table(rows)
time.sleep(60)
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def data_files(root):
    return sorted((root / "t.lance" / "data").iterdir())


def test_a_client_that_dies_mid_stream_leaves_nothing(serve, tmp_path):
    server = serve(tmp_path)
    put(server.flight(), "t", points([0]))
    before = data_files(tmp_path)
    with subprocess.Popen([sys.executable, "-c", UPLOAD_AND_WAIT, server.uri]) as uploader:
        try:
            wait_until(lambda: data_files(tmp_path) != before)
        finally:
            uploader.kill()
    wait_until(lambda: data_files(tmp_path) == before)
    assert put(server.flight(), "t", points([1]))["version"] == 2
    assert lance.dataset(tmp_path / "t.lance").to_table().equals(points([0, 1]))


def test_a_first_write_that_is_killed_leaves_no_table(serve, tmp_path):
    server = serve(tmp_path)
    writer, _ = start_put(server.flight(), "t", points([]).schema)
    writer.write_table(points([0]))
    wait_until(lambda: any(tmp_path.glob("t.lance/data/*")))
    server.process.kill()
    with pytest.raises(flight.FlightUnavailableError):
        writer.close()
    server = serve(tmp_path)
    assert server.sql("SHOW TABLES").num_rows == 0
    assert put(server.flight(), "t", points([1]))["version"] == 1


def test_a_file_that_cannot_grow_leaves_nothing(serve, tmp_path):
    server = serve(tmp_path)
    client = server.flight()
    put(client, "t", points([0]))
    before = data_files(tmp_path)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
    with pytest.raises(pa.ArrowException, match="file too large"):
        put(client, "t", points(range(100_000)))
    assert data_files(tmp_path) == before
    assert put(client, "t", points([1]))["version"] == 2


class Load:
    """Appends whose rows share an id, amid compaction and cleanup."""

    def __init__(self):
        self.ids = itertools.count()
        self.acknowledged = set()

    def append(self, client):
        number = next(self.ids)
        rows = points([number] * ROWS_A_WRITE)
        writer, replies = start_put(client, "t", rows.schema)
        writer.write_table(rows, max_chunksize=7)
        writer.done_writing()
        if replies.read() is not None:
            self.acknowledged.add(number)
        writer.close()

    def maintain(self, client):
        run(client, "CALL compact('t')")
        run(client, "CALL cleanup('t', older_than => INTERVAL 0 SECOND)")

    def check(self, root):
        table = lance.dataset(root / "t.lance")
        rows = table.to_table()
        counts = collections.Counter(rows["id"].to_pylist())
        assert self.acknowledged <= set(counts)
        assert set(counts.values()) == {ROWS_A_WRITE}
        assert rows.equals(points(rows["id"].to_pylist()))
        return len(counts)


def until_killed(step, uri):
    with flight.connect(uri) as client, contextlib.suppress(flight.FlightUnavailableError):
        while True:
            step(client)


def test_fifty_kills_under_load(serve, tmp_path):
    load, delays = Load(), random.Random(1)
    for _ in range(50):
        server = serve(tmp_path)
        load.append(server.flight())
        with ThreadPoolExecutor() as pool:
            writers = [
                pool.submit(until_killed, step, server.uri) for step in (load.append, load.append, load.maintain)
            ]
            time.sleep(delays.uniform(0.005, 0.05))
            server.process.kill()
        for writer in writers:
            writer.result()
        server.stop()
        load.check(tmp_path)
    assert len(load.acknowledged) > 50
    lance.dataset(tmp_path / "t.lance").validate()


@pytest.mark.parametrize("stable", [False, True])
def test_two_servers_and_pylance_race(serve, tmp_path, stable):
    path, load = tmp_path / "t.lance", Load()
    lance.write_dataset(points([]), path, enable_stable_row_ids=stable)
    clients = [serve(tmp_path).flight() for _ in range(2)]

    def ours(client):
        for _ in range(10):
            load.append(client)

    def theirs():
        for _ in range(10):
            number = next(load.ids)
            lance.write_dataset(points([number] * ROWS_A_WRITE + [-1]), path, mode="append").delete("id = -1")
            load.acknowledged.add(number)

    def compact(client):
        for _ in range(5):
            run(client, "CALL compact('t')")

    with ThreadPoolExecutor(7) as pool:
        work = [pool.submit(ours, c) for c in clients * 2] + [pool.submit(compact, c) for c in clients]
        for done in [pool.submit(theirs), *work]:
            done.result()
    assert load.check(tmp_path) == 50
    lance.dataset(path).validate()
