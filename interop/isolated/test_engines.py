"""Ray and Dask against three replicas, one of which dies midway. test_cluster.py starts these."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import distributed
import javelin_cluster.dask
import javelin_cluster.ray
import lance
import pyarrow as pa
import pytest
import ray
import replicas
from javelin_cluster import Cluster


@pytest.fixture(scope="module", autouse=True)
def only_loopback():
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    assert [link["ifname"] for link in links if link] == ["lo"], "start these through test_cluster.py"


@pytest.fixture(scope="module")
def with_ray(only_loopback):
    ray.init(
        address="local",
        num_cpus=1,
        include_dashboard=False,
        object_store_memory=100 << 20,
        _node_ip_address="127.0.0.1",
    )
    ray.data.DataContext.get_current().enable_progress_bars = False
    yield
    ray.shutdown()


@pytest.fixture
def table(tmp_path):
    return replicas.write(tmp_path)


@pytest.fixture
def servers(serve, tmp_path, table):
    return replicas.start(serve, tmp_path)


def test_dask_reads_one_version(servers, table):
    expected = table.to_table(filter="id >= 500")
    frame = javelin_cluster.dask.read_sql(Cluster(next(iter(servers))), "SELECT * FROM t WHERE id >= ?", 6, [500])
    table.delete("id < 6000")
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as workers, distributed.Client(workers):
        early = frame.partitions[:3].compute()
        replicas.kill(next(iter(servers.values())))
        late = frame.partitions[3:].compute()
    rows = pa.concat_tables(pa.Table.from_pandas(part, preserve_index=False) for part in (early, late))
    assert rows.sort_by("id") == expected


def test_ray_reads_one_version(with_ray, servers, table):
    expected = table.to_table()
    dataset = javelin_cluster.ray.read_sql(Cluster(list(servers)), "SELECT * FROM t", 12)
    table.delete("id < 6000")
    victim = next(iter(servers.values()))

    def kill_victim(rows, pid=victim.pid):
        # In the read task itself, so that most partitions are still to come.
        os.kill(pid, signal.SIGKILL)
        return rows

    batches = dataset.map_batches(kill_victim, batch_format="pyarrow", batch_size=None)
    rows = pa.concat_tables(batches.iter_batches(batch_format="pyarrow", batch_size=None))
    assert victim.process.wait(10) < 0
    assert rows.sort_by("id").to_pylist() == expected.to_pylist()


def test_ray_builds_an_index_that_pylance_searches(with_ray, servers, table):
    cluster = Cluster(list(servers))
    cluster.execute("CREATE INDEX ON t USING IVF_FLAT (vec) WITH (num_partitions = 4, train_only = true)")
    trained = table.latest_version
    with ThreadPoolExecutor(1) as pool:
        build = pool.submit(javelin_cluster.ray.build_index, cluster, "t", "vec_idx", 12)
        while table.latest_version == trained and not build.done():
            time.sleep(0.001)
        replicas.kill(next(iter(servers.values())))
        build.result()
    built = lance.dataset(table.uri)
    assert built.version == trained + 12 + 1  # each shard once, and the merge
    stats = built.stats.index_stats("vec_idx")
    assert (stats["num_indexed_rows"], stats["num_unindexed_rows"], stats["num_indices"]) == (table.count_rows(), 0, 1)
    nearest = {"column": "vec", "q": [0.5] * 8, "k": 100}
    found = built.to_table(["id"], nearest={**nearest, "nprobes": 4}, fast_search=True)
    assert found["id"] == built.to_table(["id"], nearest={**nearest, "use_index": False})["id"]
