"""Tables with eventful histories, and what pylance reads from each version.

Writes DIR/NAME.lance, DIR/expected/NAME/VERSION.arrow, and DIR/expected/root.txt,
which holds the absolute path that clones and branches refer to.
"""

import contextlib
import os
import sys
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

import lance
import numpy as np
import pyarrow as pa

DIMENSION = 8


def rows(start: int, stop: int) -> pa.Table:
    ids = range(start, stop)
    values = np.random.default_rng(start).random(len(ids) * DIMENSION, dtype=np.float32)
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "name": pa.array([None if i % 7 == 0 else f"row {i}" for i in ids], pa.string()),
            "vec": pa.FixedSizeListArray.from_arrays(pa.array(values), DIMENSION),
        }
    )


def write(path: Path, count: int = 300, **options: Any) -> lance.LanceDataset:
    return lance.write_dataset(rows(0, count), path, max_rows_per_file=100, **options)


def append(path: Path, start: int, stop: int, **options: Any) -> lance.LanceDataset:
    return lance.write_dataset(rows(start, stop), path, mode="append", **options)


def deletions(path: Path) -> None:
    table = lance.write_dataset(rows(0, 21_000), path, max_rows_per_file=10_000)
    table.delete("id < 10000 AND id % 10 != 3")  # enough for a bitmap file
    table.delete("id IN (10000, 10007, 19999)")
    table.delete("id > 11000 AND id % 9 = 0")  # enough for the Arrow file to compress
    table.delete("id >= 20000")


def old_names(path: Path) -> None:
    write(path, enable_v2_manifest_paths=False)
    for i in range(10):
        append(path, 300 + i, 301 + i)


def evolve(path: Path, version: Literal["2.0", "2.2"]) -> None:
    point = pa.array([{"x": i, "y": str(i)} for i in range(300)])
    data = rows(0, 300).append_column("point", point)
    table = lance.write_dataset(data, path, max_rows_per_file=100, data_storage_version=version)
    table.delete("id % 50 = 1")
    table.add_columns({"twice": "id * 2"})
    table.add_columns(pa.schema([("empty", pa.list_(pa.string()))]))
    alter: Callable[..., None] = table.alter_columns  # whose annotation asks for lists, though it takes dicts
    alter({"path": "name", "name": "title"}, {"path": "point.x", "name": "z"})
    alter({"path": "twice", "data_type": pa.int32()})
    table.drop_columns(["vec", "point.y"])
    table.add_columns({"name": "'again'"})
    table = lance.write_dataset(pa.table({"id": [1000, 1001], "name": ["a", "b"]}), path, mode="append")
    update = pa.table({"id": [5, 150], "title": ["five", None]})
    table.merge_insert("id").when_matched_update_all().execute(update)
    lance.write_dataset(pa.table({"other": [1.5]}), path, mode="overwrite")
    lance.dataset(path, version=4).restore()


def stable(path: Path) -> None:
    table = write(path, 3000, enable_stable_row_ids=True)
    table.create_scalar_index("id", "BTREE")
    table.delete("id IN (3, 150) OR (id > 2000 AND id % 2 = 0)")
    table.update({"name": "'changed'"}, where="id % 97 = 5")
    table.optimize.compact_files(target_rows_per_fragment=1000)
    shuffled = rows(0, 60).take(np.random.default_rng(1).permutation(60))
    table.merge_insert("id").when_matched_update_all().when_not_matched_insert_all().execute(shuffled)
    table.optimize.compact_files()


def mixed(path: Path) -> None:
    write(path, data_storage_version="2.0")
    append(path, 300, 350, data_storage_version="2.1")
    append(path, 350, 400, data_storage_version="2.2").delete("id % 11 = 0")


def legacy(path: Path) -> None:
    kinds = pa.array([["red", "green", "blue"][i % 3] for i in range(300)]).dictionary_encode()
    data = rows(0, 300).append_column("kind", kinds)
    table = lance.write_dataset(data, path, max_rows_per_file=100, max_rows_per_group=32, data_storage_version="0.1")
    table.delete("id % 13 = 0")
    table.add_columns({"twice": "id * 2"})
    table.drop_columns(["name"])


def reuse(path: Path) -> None:
    table = write(path, 600)
    table.create_scalar_index("id", "BTREE")
    table.delete("id % 10 = 0")
    table.optimize.compact_files(target_rows_per_fragment=250, defer_index_remap=True)
    table.delete("id % 10 = 1")
    table.optimize.compact_files(defer_index_remap=True)
    append(path, 600, 650)


def indexed(path: Path) -> None:
    table = write(path, 600)
    table.create_index("vec", "IVF_PQ", name="pq", num_partitions=2, num_sub_vectors=2, num_bits=4)
    table.create_scalar_index("id", "BTREE")
    table.create_scalar_index("name", "INVERTED", name="words")
    append(path, 600, 650).optimize.optimize_indices(num_indices_to_merge=0)
    append(path, 650, 660).delete("id < 100 OR id = 300")


def cleaned(path: Path) -> None:
    """Only the tagged version 2 and the latest, 5, are left."""
    write(path, 10)
    for i in range(1, 5):
        table = append(path, 10 * i, 10 * i + 10)
    table.tags.create("kept", 2)
    table.cleanup_old_versions(timedelta(0), error_if_tagged_old_versions=False)


def branched(path: Path) -> None:
    table = write(path)
    table.create_scalar_index("id", "BTREE")
    table.delete("id < 5")
    branch = lance.write_dataset(rows(300, 320), table.create_branch("team/trial"), mode="append")
    branch.delete("id = 150")
    table.tags.create("on-branch", ("team/trial", 4))
    table.tags.create("v1.0", 1)
    save(branch, path.parent / "expected" / "branch.arrow")
    clone = path.with_name("clone.lance")
    table.shallow_clone(clone, 3)
    append(clone, 400, 410).delete("id = 250")


def relative(path: Path) -> None:
    """A clone whose base path is relative to the working folder of its writer."""
    with contextlib.chdir(path.parent.parent):
        source = Path(path.parent.name, "sources", "relative.lance")
        write(source, 150).shallow_clone(source.parent.with_name(path.name), 1)


def spread(path: Path) -> None:
    """Data files in a plain folder beside the table."""
    base = lance.DatasetBasePath(str(path.with_name("elsewhere")), name="other")
    write(path, initial_bases=[base], target_bases=["other"])
    append(path, 300, 310).delete("id % 4 = 0")


def wide(path: Path) -> None:
    """Rows whose sizes differ greatly, and one larger than a batch."""
    sizes = [10] * 200 + [40_000] * 100 + [2_500_000]
    lance.write_dataset(pa.table({"text": [chr(65 + i % 26) * size for i, size in enumerate(sizes)]}), path)


HISTORIES: dict[str, Callable[[Path], object]] = {
    "branched": branched,
    "cleaned": cleaned,
    "deletions": deletions,
    "empty": lambda path: write(path, 0),
    "evolved_2_0": lambda path: evolve(path, "2.0"),
    "evolved_2_2": lambda path: evolve(path, "2.2"),
    "indexed": indexed,
    "legacy": legacy,
    "mixed": mixed,
    "old_names": old_names,
    "relative": relative,
    "reuse": reuse,
    "spread": spread,
    "stable": stable,
}


def save(table: lance.LanceDataset, path: Path) -> None:
    data = table.to_table(with_row_id=True, with_row_address=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    with pa.ipc.new_stream(str(path), data.schema) as writer:
        writer.write_table(data)


def write_tables(root: Path) -> None:
    for name, history in HISTORIES.items():
        history(root / f"{name}.lance")


def generate(root: Path) -> None:
    write_tables(root)
    os.chdir(root.parent)  # from where pylance can follow the relative base path
    for path in root.glob("*.lance"):
        table = lance.dataset(path)
        for version in (v["version"] for v in table.versions()):
            save(table.checkout_version(version), root / "expected" / path.stem / f"{version}.arrow")
    wide(root / "wide.lance")
    (root / "expected" / "root.txt").write_text(str(root))


if __name__ == "__main__":
    generate(Path(sys.argv[1]).resolve())
