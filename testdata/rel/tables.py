"""Writes two small tables with nulls and repeats, as Arrow streams of short batches."""

import datetime
import decimal
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

WORDS = ["", "a", "a\0", "ab", "café", "a word of fifteen", "a long text that shares its start 1"]


def make(rows: int, seed: int) -> pa.Table:
    rng = random.Random(seed)

    def column(value: Callable[[], Any], kind: pa.DataType) -> pa.Array:
        return pa.array([None if rng.random() < 0.1 else value() for _ in range(rows)], kind)

    day = datetime.datetime(2024, 1, 1)
    interval = pa.month_day_nano_interval()
    pair = pa.struct([("a", pa.int32()), ("b", pa.string())])
    return pa.table(
        {
            "id": pa.array(rng.sample(range(rows), rows), pa.int64()),
            "g": column(lambda: rng.randrange(-2, 3), pa.int32()),
            "k": column(lambda: rng.randrange(rows), pa.int64()),
            "x": column(lambda: rng.randrange(-400, 400) / 8, pa.float64()),
            "f": column(lambda: rng.choice([0.0, -0.0, 1.5, -1.5, float("inf"), float("nan")]), pa.float32()),
            "s": column(lambda: rng.choice(WORDS) + rng.choice(["", str(rng.randrange(200))]), pa.string()),
            "e": column(lambda: rng.choice(WORDS), pa.string()).dictionary_encode(),
            "b": column(lambda: rng.random() < 0.7, pa.bool_()),
            "d": column(lambda: decimal.Decimal(rng.randrange(-9999, 9999)) / 100, pa.decimal128(9, 2)),
            "ts": column(lambda: day + datetime.timedelta(hours=rng.randrange(999)), pa.timestamp("us")),
            "span": column(lambda: (rng.randrange(3), rng.randrange(-9, 9), rng.randrange(99) * 63 * 10**10), interval),
            "l": column(lambda: [rng.choice([1, 2, None]) for _ in range(rng.randrange(4))], pa.list_(pa.int64())),
            "p": column(lambda: {"a": rng.choice([1, 2, None]), "b": rng.choice(["x", "y", None])}, pair),
        }
    )


def main(out: Path) -> None:
    for name, rows in {"t": 1500, "u": 400}.items():
        table = make(rows, rows)
        with pa.ipc.new_stream(str(out / f"{name}.arrows"), table.schema) as writer:
            writer.write_table(table, max_chunksize=100)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
