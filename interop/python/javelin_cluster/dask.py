"""Reads a query as a Dask DataFrame."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from .cluster import Cluster, Partition


def read_sql(cluster: Cluster, sql: str, partitions: int, params: Sequence[Any] = ()) -> dd.DataFrame:
    """Returns a lazy frame of the table's present version. Columns keep their Arrow types."""
    plan = cluster.plan(sql, partitions, params)
    meta = _frame(plan.schema.empty_table())
    return dd.from_map(partial(_read, cluster, plan.schema), plan.partitions, meta=meta, label="javelin")


def _read(cluster: Cluster, schema: pa.Schema, partition: Partition) -> pd.DataFrame:
    return _frame(pa.Table.from_batches(cluster.read(partition), schema))


def _frame(table: pa.Table) -> pd.DataFrame:
    # With NumPy's types, one null would turn a partition's integers into floats.
    return table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
