"""Writes the tables that the planner's tests query: python tables.py DIR."""

import random
import sys
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import lance
import pyarrow as pa

ROWS = 1000
DIMENSION = 8


def items() -> pa.Table:
    rng = random.Random(1)

    def sometimes(value: object) -> object:
        return None if rng.random() < 0.08 else value

    start = datetime(2023, 11, 1)
    rows = [
        {
            "id": i,
            "name": sometimes(f" item {rng.randrange(700)}"),
            "category": sometimes(rng.choice(["books", "games", "tools", "café", "toys"])),
            "price": sometimes(rng.randrange(10000) / 100),
            "created_at": sometimes(start + timedelta(minutes=rng.randrange(650_000))),
            "tags": sometimes(rng.sample(["new", "used", "rare", "sale"], rng.randrange(4))),
            "vec": sometimes([rng.gauss(0, 1) for _ in range(DIMENSION)]),
        }
        for i in range(ROWS)
    ]
    schema = pa.schema(
        [
            pa.field("id", pa.int64(), nullable=False),
            ("name", pa.string()),
            ("category", pa.string()),
            ("price", pa.float64()),
            ("created_at", pa.timestamp("us")),
            ("tags", pa.list_(pa.string())),
            ("vec", pa.list_(pa.float32(), DIMENSION)),
        ],
        metadata={"origin": "generated"},
    )
    return pa.Table.from_pylist(rows, schema)


def main(root: Path) -> None:
    table = lance.write_dataset(items(), root / "items.lance", max_rows_per_file=400)
    table.tags.create("first", 1)
    table.delete("id % 97 = 5")
    table.create_index("vec", "IVF_FLAT", num_partitions=4)

    small = {
        "categories": {
            "category": ["books", "games", "tools", "garden", None],
            "department": ["media", "media", "home", None, "misc"],
        },
        "l": {
            "k": pa.array([1, 1, 2, 3, None, 5], pa.int32()),
            "a": [10, 11, 20, None, 40, 50],
            "s": ["x", "y", "x", "z", None, "y"],
        },
        "r": {
            "k": [1, 2, 2, 4, None],
            "b": [100, 20, 201, 400, None],
            "s": pa.array(["x", "x", None, "w", "y"], pa.large_string()),
        },
        "odd": {
            "TeamCode": ["D", "R"],
            "two words": [1, 2],
            "point": [{"x": 1, "y": "up"}, {"x": None, "y": "down"}],
            "amount": [Decimal("1.50"), Decimal("-2.25")],
            "ratio": pa.array([0.5, 0.1], pa.float32()),
            "numbers": [[1, 2, 3], []],
        },
        "stored": {
            "d": pa.array(["b", "a", None, "b"]).dictionary_encode(),
            "half": pa.array([0.5, 1.5, 0.5, None]).cast(pa.float16()),
            "big": pa.array([[1], [2, 3], None, []], pa.large_list(pa.int8())),
            "day": pa.array([0, 86_400_000, None, 0], pa.date64()),
            "at": pa.array([1, 2, 1, None], pa.timestamp("s", "Europe/Paris")),
        },
        "cased": {"a": [1], "A": [2]},
    }
    for name, columns in small.items():
        lance.write_dataset(pa.table(columns), root / f"{name}.lance")
    orders = pa.table({"item": [1, 2, 2], "quantity": [5, 1, 7]})
    lance.write_dataset(orders, root / "sales" / "orders.lance")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
