"""Loading items through Flight, beside pylance writing it in process."""

import itertools
import os
import shutil
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import lance
import pyarrow as pa
from pyarrow import flight

from bench import harness, workloads
from bench.harness import Row

RUNS = 5
BATCH_ROWS = 8192


def put(server: harness.Server, table: str, batches: Iterable[pa.RecordBatch]) -> None:
    with flight.connect(server.uri) as client:
        writer, _ = client.do_put(flight.FlightDescriptor.for_path(table), workloads.ITEMS_SCHEMA)
        with writer:
            for batch in batches:
                writer.write_batch(batch)


def mebibytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 2**20


def sync(folder: Path) -> None:
    for path in folder.rglob("*"):
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def seconds(work: Callable[[], object]) -> float:
    begin = time.perf_counter()
    work()
    return time.perf_counter() - begin


def run(options: harness.Options) -> list[Row]:
    items = lance.dataset(workloads.items(options.rows) / "items.lance").to_table().combine_chunks()
    batches = items.to_batches(BATCH_ROWS)
    ours, theirs, synced = [], [], []
    with harness.scratch_root() as folder, harness.serve(folder) as server:
        our_table, their_table = Path(folder, "ours.lance"), Path(folder, "theirs.lance")
        for _ in range(RUNS):
            ours.append(seconds(lambda: put(server, "ours", batches)))
            theirs.append(seconds(lambda: lance.write_dataset(items, their_table)))
            synced.append(theirs[-1] + seconds(lambda: sync(their_table)))
            assert lance.dataset(our_table).count_rows() == options.rows
            our_size, their_size = mebibytes(our_table), mebibytes(their_table)
            shutil.rmtree(our_table)
            shutil.rmtree(their_table)
        peak, cpu = server.peak_mib(), server.cpu_seconds() / RUNS
        put(server, "ours", itertools.chain.from_iterable([batches] * 10))
        assert lance.dataset(our_table).count_rows() == 10 * options.rows
        tenfold_peak = server.peak_mib()
    time_taken = statistics.median(ours)
    return [
        Row(
            "ingest items",
            "s",
            time_taken,
            statistics.median(theirs),
            note=f"pylance does not sync; {cpu:.2g} s of CPU",
        ),
        Row("the same", "s", time_taken, statistics.median(synced), "pylance, then fsync"),
        Row("the table's size", "MiB", our_size, their_size),
        Row("the server's peak memory", "MiB", peak),
        Row("the same, at ten times the rows", "MiB", tenfold_peak),
    ]
