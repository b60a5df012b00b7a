"""Decodes one file for each common encoding in process: whole, and by takes of 100 random rows.

Javelin decodes twice: into recycled memory (`Column.Recycling`), and into fresh memory, which is its default.
"""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from lance.file import LanceFileReader, LanceFileWriter

from bench import harness, workloads

SCANS = 9
TAKES = 200
TAKE_ROWS = 100
# pylance is given whichever of these batch sizes suits it best.
PEER_BATCH_ROWS = [8192, 65536]

Maker = Callable[[np.random.Generator, int], pa.Array]


def sentences(rng: np.random.Generator, n: int, words: int) -> pa.Array:
    vocabulary = pa.array(["".join(rng.choice(list("etaoinshrdlucm"), rng.integers(2, 9))) for _ in range(2000)])
    picked = vocabulary.take(rng.zipf(1.3, n * words) % len(vocabulary))
    return pc.binary_join(pa.ListArray.from_arrays(np.arange(n + 1) * words, picked), " ")


def lists(rng: np.random.Generator, n: int) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(rng.integers(0, 9, n))])
    return pa.ListArray.from_arrays(offsets, rng.integers(0, 10_000, offsets[-1], dtype=np.int32))


def vectors(rng: np.random.Generator, n: int) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rng.random(n // 8 * 128, dtype=np.float32), 128)


def categories(rng: np.random.Generator, n: int) -> pa.Array:
    return pa.array(workloads.CATEGORIES).take(rng.integers(0, len(workloads.CATEGORIES), n))


# Each has a maker, a file version and what it asks of the encoder.
CASES: dict[str, tuple[Maker, str, dict[str, str]]] = {
    "flat float64": (lambda rng, n: pa.array(rng.standard_normal(n)), "2.2", {}),
    "bit-packed int64": (lambda rng, n: pa.array(rng.permutation(n)), "2.2", {}),
    "int32 with nulls": (
        lambda rng, n: pa.array(rng.integers(0, 5000, n, np.int32), mask=rng.random(n) < 0.1),
        "2.2",
        {},
    ),
    "run-length int32": (lambda rng, n: pa.array(np.cumsum(rng.random(n) < 0.02, dtype=np.int32)), "2.2", {}),
    "boolean": (lambda rng, n: pa.array(rng.random(n) < 0.5), "2.2", {}),
    "dictionary string": (categories, "2.2", {}),
    "FSST string": (lambda rng, n: sentences(rng, n, 6), "2.2", {}),
    "plain string": (lambda rng, n: sentences(rng, n, 6), "2.2", {"compression": "none"}),
    "long text": (lambda rng, n: sentences(rng, n // 16, 100), "2.2", {}),
    "zstd string": (lambda rng, n: sentences(rng, n, 6), "2.2", {"compression": "zstd"}),
    "LZ4 split float32": (
        lambda rng, n: pa.array(rng.random(n, np.float32)),
        "2.2",
        {"compression": "lz4", "bss": "on"},
    ),
    "list of int32": (lists, "2.2", {}),
    "vector": (vectors, "2.2", {}),
    "2.0 int64": (lambda rng, n: pa.array(rng.permutation(n)), "2.0", {}),
    "2.0 string": (lambda rng, n: sentences(rng, n, 6), "2.0", {}),
}


def files(rows: int) -> Path:
    def build(folder: Path) -> None:
        for name, (make, version, asks) in CASES.items():
            values = make(np.random.default_rng(5), rows)
            field = pa.field("value", values.type, metadata={f"lance-encoding:{key}": asks[key] for key in asks})
            with LanceFileWriter(str(folder / f"{name}.lance"), pa.schema([field]), version=version) as writer:
                writer.write_batch(pa.table([values], schema=pa.schema([field])))

    return harness.kept(f"encodings-{rows}", build)


def measure(program: Path, name: str, path: Path) -> list[harness.Row]:
    reader = LanceFileReader(str(path))
    rng = np.random.default_rng(6)
    takes = [sorted(rng.choice(reader.num_rows(), TAKE_ROWS, replace=False).tolist()) for _ in range(TAKES)]

    def peer_scans(batch_rows: int) -> harness.Timing:
        return harness.in_process(lambda _: sum(map(len, reader.read_all(batch_size=batch_rows).to_batches())), SCANS)

    peer_scans(PEER_BATCH_ROWS[0])
    scan = min(map(peer_scans, PEER_BATCH_ROWS), key=lambda timing: timing.percentile(50))
    take = harness.in_process(lambda i: reader.take_rows(takes[i]).to_table().num_rows, TAKES)
    command = [str(program), "-scans", str(SCANS), str(path)]
    ours = json.loads(subprocess.check_output(command, input=json.dumps(takes), text=True))

    def scan_row(work: str, times: dict[str, Any]) -> harness.Row:
        note = f"CPU {times['cpu_millis']:.1f} ms against {scan.cpu_millis():.1f} ms; {ours['encoding']}"
        return harness.Row(work, "ms", float(np.median(times["millis"])), scan.percentile(50), note=note)

    return [
        scan_row(f"decode {name}, recycling", ours["recycling_scan"]),
        scan_row(f"decode {name}, fresh memory", ours["scan"]),
        harness.Row(f"take {TAKE_ROWS}, {name}", "ms", float(np.median(ours["take_millis"])), take.percentile(50)),
    ]


def run(options: harness.Options) -> list[harness.Row]:
    program, folder = harness.go_program("decode"), files(options.rows)
    pairs = [measure(program, name, folder / f"{name}.lance") for name in CASES]
    return [row for rows in zip(*pairs, strict=True) for row in rows]
