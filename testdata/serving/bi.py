"""The tables that bi-queries.sql is written for, and its statements."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa


def tables() -> dict[str, pa.Table]:
    rows, rng = 1000, np.random.default_rng(8)

    def with_nulls(values: object, kind: pa.DataType) -> pa.Array:
        return pa.array(values, kind, mask=rng.random(rows) < 0.07)

    microseconds = np.datetime64("2023-11-01", "us") + rng.integers(0, 480 * 86_400_000, rows) * 1000
    floats = pa.array(rng.normal(size=rows * 8).astype(np.float32))
    items = {
        "id": pa.array(range(rows), pa.int64()),
        "name": with_nulls([f"{' ' * (i % 3)}Item né {i % 700}" for i in range(rows)], pa.string()),
        "category": with_nulls(rng.choice(["books", "games", "tools", "toys", "Food"], rows).tolist(), pa.string()),
        "price": with_nulls(rng.uniform(0, 100, rows).round(2), pa.float64()),
        "created_at": with_nulls(microseconds, pa.timestamp("us")),
        "tags": with_nulls([["new", "sale", None][: i % 4] for i in range(rows)], pa.list_(pa.string())),
        "vec": pa.FixedSizeListArray.from_arrays(floats, 8, mask=pa.array(rng.random(rows) < 0.07)),
    }
    categories = {
        "category": ["books", "games", "tools", "toys", "garden", None],
        "department": ["media", "media", "home", None, "home", "other"],
    }
    return {"items": pa.table(items), "categories": pa.table(categories)}


def statements() -> tuple[dict[str, str], dict[str, str]]:
    """By their comments: the statements that any engine answers alike, and those about the engine itself."""
    parts = Path(__file__).with_name("bi-queries.sql").read_text().split("\n-- engine-specific\n")
    common, specific = (dict(re.findall(r"^-- (.*)\n((?!--)(?s:.+?));$", part, re.MULTILINE)) for part in parts)
    assert len(common) + len(specific) == sum(part.count(";\n") for part in parts)
    return common, specific
