"""Reads from Javelin's replicas in parallel. See the modules `ray` and `dask` for those engines."""

from .cluster import Cluster, Partition, Plan, Unreachable

__all__ = ["Cluster", "Partition", "Plan", "Unreachable"]
