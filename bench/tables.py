"""Opening a table of many fragments or many versions. Two sizes show how the time grows."""

import json
import subprocess
from pathlib import Path

import lance
import pyarrow as pa

from bench import harness
from bench.harness import Row

SIZES = (1_000, 10_000)


def build(root: Path) -> None:
    for size in SIZES:
        lance.write_dataset(pa.table({"id": range(size)}), root / f"fragments_{size}.lance", max_rows_per_file=1)
        table = lance.write_dataset(pa.table({"id": [0]}), root / f"versions_{size}.lance")
        for version in range(2, size + 1):
            table.update_config({"version": str(version)})


def measure(root: Path, server: harness.Server, what: str, size: int) -> list[Row]:
    name, label = f"{what}_{size}", f"{size:,} {what}"
    path = root / f"{name}.lance"
    ours = json.loads(subprocess.check_output([harness.go_program("opening"), root, path.name]))
    table = lance.dataset(path)

    def first_row(_: int) -> list[int]:
        table.checkout_latest()
        return table.head(1)["id"].to_pylist()

    cold = harness.in_process(lambda _: lance.dataset(path), 21)
    warm = harness.in_process(lambda _: table.checkout_latest(), 101)
    first = harness.in_process(first_row, 101)
    served = harness.round_trips(server, [{"sql": f"SELECT id FROM {name} LIMIT 1"}] * 101)
    assert served.results[0] == first.results[0]
    return [
        Row(f"open {label}, nothing cached", "ms", ours["cold"], cold.percentile(50)),
        Row("the same, warm", "ms", ours["warm"], warm.percentile(50)),
        Row("read its first row", "ms", served.percentile(50), first.percentile(50), note="Javelin through Flight"),
    ]


def run(_: harness.Options) -> list[Row]:
    root = harness.kept("tables", build)
    with harness.serve(root) as server:
        return [row for what in ("fragments", "versions") for n in SIZES for row in measure(root, server, what, n)]
