"""Time travel, the metadata functions and `javelin inspect`, beside pylance."""

import json
import re
import shutil
import subprocess
from datetime import UTC

import lance
import pyarrow as pa
import pytest
from lance.file import LanceFileReader
from lance.indices import IndexConfig
from pyarrow import flight

from testdata.tables import histories

TABLES = [*histories.HISTORIES, "clone", "kinds"]


def every_kind_of_index(path):
    data = histories.rows(0, 600)
    data = data.append_column("tags", pa.array([[str(i % 3)] for i in range(600)]))
    data = data.append_column("doc", pa.array([f'{{"a":{i}}}' for i in range(600)], pa.json_()))
    data = data.append_column("point", pa.array([{"x": i} for i in range(600)]))
    table = lance.write_dataset(data, path)
    for kind in ("IVF_FLAT", "IVF_RQ", "IVF_HNSW_SQ"):
        table.create_index("vec", kind, name=kind.lower(), num_partitions=2, metric="cosine")
    for kind, column in [("BITMAP", "point.x"), ("LABEL_LIST", "tags"), ("NGRAM", "name"), ("ZONEMAP", "id")]:
        table.create_scalar_index(column, kind, name=kind.lower())
    table.create_scalar_index("id", "BLOOMFILTER", name="bloom")
    table.create_scalar_index("name", "INVERTED", name="code", base_tokenizer="code", block_size=256)
    table.create_scalar_index("doc", IndexConfig("json", {"target_index_type": "btree", "path": "a"}), name="json")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("tables")
    histories.write_tables(root)
    every_kind_of_index(root / "kinds.lance")
    return root


@pytest.fixture(scope="module")
def server(serve_module, root):
    return serve_module(root)


@pytest.fixture(autouse=True)
def working_folder(monkeypatch, root, server):
    """Lets pylance follow a relative base path. The server has started elsewhere."""
    monkeypatch.chdir(root.parent)


def rows(server, sql, *params):
    return server.sql(sql, *params).to_pylist()


@pytest.mark.parametrize("name", TABLES)
def test_versions(server, root, name):
    table = lance.dataset(root / f"{name}.lance")
    tags = table.tags.list()
    listed = rows(server, "SELECT * FROM table_versions(?)", name)
    assert [row["version"] for row in listed] == [v["version"] for v in table.versions()]
    for row, theirs in zip(listed, table.versions(), strict=True):
        version = row["version"]
        want = table.checkout_version(version).to_table()
        assert abs(row["timestamp"] - theirs["timestamp"].astimezone(UTC)).total_seconds() < 2e-6
        assert row["num_rows"] == len(want)
        assert row["tags"] == [tag for tag in tags if (tags[tag]["version"], tags[tag]["branch"]) == (version, None)]
        if row["operation"] not in ("Clone", "ReserveFragments", "Rewrite"):  # pylance cannot load all of these
            assert row["operation"] == type(table.read_transaction(version).operation).__name__
        for unit, value in [("VERSION", version), ("TIMESTAMP", row["timestamp"])]:
            got = server.sql(f"SELECT * FROM {name} AT ({unit} => ?)", value)
            assert got.schema == want.schema
            assert got == want or got.to_pylist() == want.to_pylist()  # dictionaries may differ in order


def test_tags_and_branches(server, root):
    table = lance.dataset(root / "branched.lance")
    for tag in ("v1.0", "on-branch"):
        assert server.sql(f"SELECT * FROM branched AT (TAG => '{tag}')") == table.checkout_version(tag).to_table()
    on_branch = rows(server, "SELECT version, tags FROM table_versions('branched', branch => 'team/trial')")
    assert on_branch == [{"version": v, "tags": ["on-branch"] if v == 4 else []} for v in (3, 4, 5)]
    for version, count in [("1", 0), ("'v1.0'", 0), ("2", 1), ("NULL", 1)]:
        assert len(rows(server, f"SELECT * FROM index_segments('branched', version => {version})")) == count


@pytest.mark.parametrize("name", TABLES)
def test_indices(server, root, name):
    want = [
        {
            "name": index.name,
            "index_type": index.index_type,
            "type_url": index.type_url,
            "fields": index.fields,
            "field_names": index.field_names,
            "included_columns": [],
            "num_rows_indexed": index.num_rows_indexed,
            "total_size_bytes": index.total_size_bytes,
            "details": index.details,
            "segments": [
                {
                    "uuid": segment.uuid,
                    "dataset_version": segment.dataset_version_at_last_update,
                    "fragment_ids": sorted(segment.fragment_ids),
                    "index_version": segment.index_version,
                    "created_at": segment.created_at,
                    "size_bytes": segment.size_bytes,
                }
                for segment in index.segments
            ],
        }
        for index in lance.dataset(root / f"{name}.lance").describe_indices()
    ]
    got = rows(server, f"SELECT * FROM describe_indices('{name}')")
    assert [row | {"details": json.loads(row["details"])} for row in got] == want
    segments = rows(server, f"SELECT * FROM index_segments('{name}')")
    assert sorted(segments, key=lambda s: s["name"]) == [{"name": x["name"]} | s for x in want for s in x["segments"]]


@pytest.mark.parametrize("name", ["indexed", "kinds", "stable", "clone"])
def test_index_statistics(server, root, name):
    table = lance.dataset(root / f"{name}.lance")
    for index in table.describe_indices():
        want = table.stats.index_stats(index.name)
        [got] = rows(server, "SELECT * FROM index_statistics(?, ?)", name, index.name)
        counts = [key for key in got if key.startswith("num_")]
        assert [got[key] for key in counts] == [want[key] for key in counts]
        for ours, theirs in zip(json.loads(got["details"])["segments"], want["segments"], strict=True):
            shared = ours.keys() & theirs.keys()
            assert shared or index.name in ("bloom", "json")
            assert {key: ours[key] for key in shared} == {key: theirs[key] for key in shared}


def test_choosing_indices(server):
    for arguments, want in {
        "column => 'VEC'": ["ivf_flat", "ivf_hnsw_sq", "ivf_rq"],
        "column => 'vec', type => 'IVF_RQ'": ["ivf_rq"],
        "column => 'point.x'": ["bitmap"],
        "type => 'LABEL_LIST'": ["label_list"],
        "column => 'id', type => 'vector'": [],
    }.items():
        assert server.sql(f"SELECT name FROM describe_indices('kinds', {arguments})")["name"].to_pylist() == want


@pytest.mark.parametrize("name", ["deletions", "empty", "evolved_2_0", "evolved_2_2", "mixed", "stable"])
def test_files(server, root, name):
    path = root / f"{name}.lance"
    want_files, want_metadata = [], []
    for fragment in lance.dataset(path).get_fragments():
        for file in fragment.data_files():
            size = (path / "data" / file.path).stat().st_size
            ids = (fragment.fragment_id, file.path)
            want_files.append((*ids, file.fields, fragment.physical_rows, fragment.num_deletions, size))
            meta = LanceFileReader(str(path / "data" / file.path)).metadata()
            version = f"{file.file_major_version}.{file.file_minor_version}"
            parts = (meta.num_data_bytes, meta.num_column_metadata_bytes, meta.num_global_buffer_bytes)
            want_metadata.append((file.path, version, meta.num_rows, len(meta.columns), *parts, size, ids[0]))
    assert [tuple(row.values()) for row in rows(server, f"SELECT * FROM table_files('{name}')")] == want_files
    got = rows(server, f"SELECT * FROM file_metadata('{name}')")
    for row in got:
        assert row.pop("num_footer_bytes") == 16 + 40  # the offset of one global buffer, and the footer
    assert [tuple(row.values()) for row in got] == want_metadata


@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        ("cleaned AT (VERSION => 3)", pa.ArrowKeyError, "no version 3; its oldest is 2 and its latest is 5"),
        ("cleaned AT (TAG => 'kepd')", pa.ArrowKeyError, 'did you mean "kept"'),
        ("cleaned AT (TIMESTAMP => '2001-01-01')", pa.ArrowKeyError, "no version as old as 2001-01-01"),
        ("table_files('cleand')", pa.ArrowKeyError, 'did you mean "cleaned"'),
        ("table_files('cleaned', version => 0)", pa.ArrowKeyError, "versions start at 1"),
        ("table_files('cleaned', version => 1.5)", pa.ArrowInvalid, "whole number"),
        ("table_files()", pa.ArrowInvalid, "table is missing"),
        ("table_files(7)", pa.ArrowInvalid, "must be text"),
        ("table_files('cleaned', 2)", pa.ArrowInvalid, "too many arguments"),
        ("table_versions('cleaned', version => 2)", pa.ArrowInvalid, 'no argument "version"'),
        ("index_statistics('indexed', 'word')", pa.ArrowKeyError, 'did you mean "words"'),
        ("describe_indices('indexed', column => 'vex')", pa.ArrowInvalid, 'did you mean "vec"'),
    ],
)
def test_mistakes(server, source, error, words):
    with pytest.raises(error, match=words):
        server.flight().do_get(flight.Ticket(f"SELECT * FROM {source}")).read_all()


def inspect(javelin_bin, *arguments, status=0):
    done = subprocess.run([javelin_bin, "inspect", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout or done.stderr


@pytest.mark.parametrize("name", TABLES)
def test_inspect_a_table(javelin_bin, root, name):
    path = root / f"{name}.lance"
    table = lance.dataset(path)
    report = json.loads(inspect(javelin_bin, path, "--json"))
    assert (report["version"], report["num_rows"], report["problems"]) == (table.version, table.count_rows(), [])
    assert [field["name"] for field in report["schema"]] == table.schema.names
    assert [fragment["id"] for fragment in report["fragments"]] == [f.fragment_id for f in table.get_fragments()]
    assert [v["version"] for v in report["versions"]] == [v["version"] for v in table.versions()]
    assert sorted(index["name"] for index in report["indexes"]) == [index.name for index in table.describe_indices()]


def test_inspect_prints_text(javelin_bin, root):
    text = inspect(javelin_bin, root / "stable.lance", "--version", 2)
    for words in ("stable row ids", "fixed_size_list:float:8", "mini_block(", "Fragments (the first 20;", "BTree"):
        assert words in text
    assert "version 3 of main" in inspect(javelin_bin, root / "branched.lance", "--branch", "team/trial")
    assert "such as" in inspect(javelin_bin, root, status=1)


def test_inspect_a_file(javelin_bin, root):
    for path in [*(root / "mixed.lance").glob("data/*"), *(root / "indexed.lance").glob("_indices/*/*.idx")]:
        want = LanceFileReader(str(path)).metadata()
        report = json.loads(inspect(javelin_bin, path, "--json"))
        assert report["num_rows"] == want.num_rows
        assert [(c["num_pages"], c["size_bytes"]) for c in report["columns"]] == [
            (len(c.pages), sum(buffer.size for page in c.pages for buffer in page.buffers)) for c in want.columns
        ]
    assert "column metadata" in inspect(javelin_bin, path)


def test_a_damaged_table_is_explained_and_spares_the_others(javelin_bin, serve, root, tmp_path):
    for name in ("cleaned", "mixed"):
        shutil.copytree(root / f"{name}.lance", tmp_path / f"{name}.lance")
    path = tmp_path / "mixed.lance"
    newest, data = min(path.glob("_versions/*.manifest")), min(path.glob("data/*"))
    data.write_bytes(data.read_bytes()[:-9])
    assert data.name in inspect(javelin_bin, path, status=1).partition("Problems")[2]
    newest.write_bytes(b"")
    report = json.loads(inspect(javelin_bin, path, "--json", status=1))
    assert newest.name in report["problems"][0]
    assert [v["operation"] for v in report["versions"]] == ["Overwrite", "Append", "Append", "(unreadable)"]

    server = serve(tmp_path)
    assert b"cleaned" in [info.descriptor.path[-1] for info in server.flight().list_flights()]
    assert rows(server, "SELECT version FROM table_versions('cleaned')") == [{"version": 2}, {"version": 5}]
    with pytest.raises(Exception, match=f"{newest.name}.*read version 3"):
        server.sql("SELECT * FROM mixed")
    assert len(rows(server, "SELECT * FROM table_files('mixed', version => 3)")) == 5


def test_an_unreadable_version_does_not_hide_the_others(serve, tmp_path):
    for number in range(3):
        lance.write_dataset(pa.table({"id": [number]}), tmp_path / "t.lance", mode="append" if number else "create")
    sorted((tmp_path / "t.lance" / "_versions").glob("*.manifest"))[1].write_bytes(b"damaged")
    server = serve(tmp_path)
    listed = rows(server, "SELECT version, num_rows FROM table_versions('t')")
    assert [tuple(row.values()) for row in listed] == [(1, 1), (2, None), (3, 3)]
    assert "unreadable version" in server.log()


def test_long_lists_of_one_value(serve, tmp_path, javelin_bin):
    lengths = range(1, 15_000, 100)
    columns = {"id": range(150), "full": [[7] * n for n in lengths], "gaps": [[7] * n + [None] for n in lengths]}
    written = lance.write_dataset(pa.table(columns), tmp_path / "t.lance")
    assert re.search(r"full.item +\S+ MiB +1 +constant", inspect(javelin_bin, tmp_path / "t.lance"))
    server = serve(tmp_path)
    for condition in ("true", "id % 7 = 4"):
        assert server.sql(f"SELECT * FROM t WHERE {condition}") == written.to_table(filter=condition)
