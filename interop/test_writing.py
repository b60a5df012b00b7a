"""Rows sent to the server, as pylance then reads them."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import lance
import numpy as np
import pyarrow as pa
import pytest
from writing import finish_put, points, put, start_put


@pytest.fixture(scope="module")
def server(serve_module, tmp_path_factory):
    return serve_module(tmp_path_factory.mktemp("writing"))


@pytest.fixture
def client(server):
    for table in server.root.iterdir():
        shutil.rmtree(table)
    return server.flight()


def table(server, name="t"):
    return lance.dataset(server.root / f"{name}.lance")


def files(server):
    return sorted(path for path in server.root.rglob("*") if path.is_file())


def test_pylance_goes_on_with_a_new_table(server, client):
    rows = points(range(3000)).replace_schema_metadata({"source": "test"})
    assert put(client, "t", rows) == {"rows_affected": 3000, "version": 1}
    assert table(server).to_table().equals(rows, check_metadata=True)
    assert table(server).data_storage_version == "2.2"

    theirs = lance.write_dataset(points(range(3000, 3100)), server.root / "t.lance", mode="append")
    theirs.create_index("vec", "IVF_FLAT", num_partitions=2)
    put(client, "t", points(range(3100, 3200)))
    table(server).optimize.compact_files()
    assert table(server).to_table().sort_by("id").equals(points(range(3200)))
    assert (
        server.sql("SELECT id FROM vector_search('t', 'vec', [3150, 3150, 3150, 3150], k => 1)")["id"][0].as_py()
        == 3150
    )


@pytest.mark.parametrize("version", ["2.0", "2.1", "2.2"])
def test_an_append_has_the_version_of_its_table(server, client, version):
    lance.write_dataset(points([0]), server.root / "t.lance", data_storage_version=version)
    put(client, "t", points([1]))
    stored = [file for fragment in table(server).get_fragments() for file in fragment.data_files()]
    assert [f"{file.file_major_version}.{file.file_minor_version}" for file in stored] == [version] * 2
    assert table(server).to_table().equals(points([0, 1]))


def test_a_legacy_table_is_read_only(server, client):
    lance.write_dataset(points([0]), server.root / "t.lance", data_storage_version="legacy")
    with pytest.raises(pa.ArrowNotImplementedError, match=r"0\.1.*CREATE TABLE"):
        put(client, "t", points([1]))


def test_columns_go_by_name(server, client):
    schema = pa.schema([pa.field("id", pa.int64(), False), ("label", pa.string()), ("vec", pa.list_(pa.float32(), 4))])
    put(client, "t", schema.empty_table())
    put(client, "T", pa.table({"label": pa.array(["a"]).dictionary_encode(), "ID": pa.array([7], pa.int8())}))
    assert table(server).to_table().equals(pa.table([[7], ["a"], [None]], schema=schema))
    for columns, message in [
        ({"id": [1], "lable": ["a"]}, 'no column "lable".*"label"'),
        ({"label": ["a"]}, 'lack column "id"'),
        ({"id": [1, 2, None]}, '"id" allows no NULL, but row 2 '),
        ({"id": ["1", "two"]}, """"id", row 1 .*'two'"""),
    ]:
        with pytest.raises(pa.ArrowInvalid, match=message):
            put(client, "t", pa.table(columns))
    assert table(server).version == 2


def unaligned(values):
    moved = pa.py_buffer(b"\0" + values.tobytes()).slice(1)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, moved])


@pytest.mark.parametrize("kind", [pa.ListArray, pa.LargeListArray])
@pytest.mark.parametrize("item", [np.float32, np.float64])
def test_sliced_lists_land_on_their_own_rows(server, client, kind, item):
    rows, dimension, cut = 40_000, 304 if (kind, item) == (pa.LargeListArray, np.float32) else 5, 12_221
    values = unaligned(np.repeat(np.arange(-2, rows), dimension).astype(item)).slice(dimension)
    lists = kind.from_arrays(np.arange(rows + 2) * dimension, values).slice(1)
    whole = pa.record_batch({"id": np.arange(rows), "vec": lists})
    put(client, "t", points([], dimension))
    put(client, "t", pa.Table.from_batches([whole.slice(0, cut), whole.slice(cut)]))
    assert table(server).to_table().equals(points(range(rows), dimension))


def test_an_option_makes_lists_vectors(server, client):
    lists = pa.chunked_array([[None], [[1.5, 2], None, [3, 4]]], pa.large_list(pa.float64()))
    put(client, "t", pa.table({"vec": lists, "plain": lists}), vector_columns="vec", stable_row_ids="true")
    assert table(server).to_table().equals(pa.table({"vec": lists.cast(pa.list_(pa.float32(), 2)), "plain": lists}))
    assert table(server).has_stable_row_ids
    for rows, message in [([[], [1.0, 2, 3, 4]], "length 4, but row 0 .* length 0"), (["a"], "list of numbers")]:
        with pytest.raises(pa.ArrowInvalid, match=message):
            put(client, "u", pa.table({"vec": rows}), vector_columns="vec")
    assert not (server.root / "u.lance").exists()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([], "length 4, but row 20000 .* length 0"),
        ([1, 2, 3, 4, 5], "length 4, but row 20000 .* length 5"),
        ([1, 2, float("nan"), 4], "NaN in the vector of row 20000 "),
    ],
)
def test_one_bad_vector_fails_the_whole_write(server, client, bad, message):
    put(client, "t", points([0]))
    before = files(server)
    rows = pa.table({"vec": pa.array([[0, 0, 0, 0]] * 20_000 + [bad], pa.list_(pa.float64()))})
    with pytest.raises(pa.ArrowInvalid, match=f'"vec" .*{message}'):
        put(client, "t", rows)
    with server.adbc().cursor() as cursor, pytest.raises(Exception, match=message):
        cursor.adbc_ingest("t", rows, mode="append")
    assert files(server) == before


def test_a_new_table_refuses_a_nan_too(server, client):
    with pytest.raises(pa.ArrowInvalid, match="NaN"):
        put(client, "t", pa.table({"vec": pa.array([[float("nan")]], pa.list_(pa.float32(), 1))}))
    assert list(server.root.iterdir()) == []


def test_streams_that_race_to_create_a_table_all_land(server, client):
    streams = [start_put(client, "t", points([]).schema) for _ in range(8)]
    for i, (writer, _) in enumerate(streams):
        writer.write_table(points([i]))
    with ThreadPoolExecutor(8) as pool:
        versions = [reply["version"] for reply in pool.map(lambda stream: finish_put(*stream), streams)]
    assert sorted(versions) == list(range(1, 9))
    assert table(server).to_table().sort_by("id").equals(points(range(8)))
