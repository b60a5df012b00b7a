"""Data-frame libraries, DuckDB and SQLAlchemy as clients, and the recipes of docs/clients.md."""

import os
import re
import subprocess
from pathlib import Path

import duckdb
import flightsql.sqlalchemy  # noqa: F401 - registers the dialect
import lance
import msgpack
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sqlalchemy
from jdbc_bridge import JAVA
from pyarrow import flight

PROJECT = Path(__file__).resolve().parent.parent
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```$", (PROJECT / "docs/clients.md").read_text(), re.MULTILINE | re.DOTALL)
RECIPES = [
    pytest.param(language, code, id=f"{language}-{i}", marks=[pytest.mark.full] if language in ("java", "go") else [])
    for i, (language, code) in enumerate(BLOCKS)
]


@pytest.mark.parametrize(("language", "code"), RECIPES)
def test_recipe(language, code, items_server, javelin_bin, tmp_path, capfd):
    code = code.replace("32010", str(items_server.port))
    if language == "python":
        exec(code, {})
    else:
        source = tmp_path / f"Recipe.{language}"
        source.write_text(code)
        command = {"sh": ["sh", "-e"], "java": JAVA, "go": ["go", "run"]}[language]
        path = f"{Path(javelin_bin).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run([*command, source], cwd=PROJECT, env={**os.environ, "PATH": path}, check=True)
    assert "item 7" in capfd.readouterr().out


@pytest.fixture(scope="module")
def expected(items_root):
    return lance.dataset(items_root / "items.lance").to_table()


def test_what_tools_ask_about_their_session(items_server):
    with items_server.adbc().cursor() as cursor:
        cursor.execute("SET TimeZone = 'Europe/Paris'")
        cursor.execute("SELECT current_user, session_user, current_setting('TimeZone'), current_setting('nprobes')")
        assert cursor.fetchall() == [("javelin", "javelin", "Europe/Paris", None)]
        cursor.execute('SET search_path = "sales"')
        cursor.execute("SELECT current_schema(), min(order_id) FROM orders WHERE item_id = 7")
        assert cursor.fetchall() == [("sales", 1)]


def test_polars(items_server, expected):
    frame = pl.read_database(
        "SELECT * FROM items WHERE id >= ?", items_server.adbc(), execute_options={"parameters": [5]}
    )
    assert frame.equals(pl.from_arrow(expected.slice(5)))


def test_pandas(items_server, expected):
    connection = items_server.adbc()
    for source in ("items", "SELECT * FROM items WHERE name LIKE '%' -- _\\"):
        pd.testing.assert_frame_equal(pd.read_sql(source, connection), expected.to_pandas())


def test_duckdb_scans_a_stream(items_server, expected):
    totals = "category, count(*), round(sum(price), 4), round(sum(vec[1]), 2)"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as duck, items_server.adbc().cursor() as cursor:
        cursor.execute("SELECT * FROM items")
        readers = [cursor.fetch_record_batch(), items_server.flight().do_get(flight.Ticket("FROM items")).to_reader()]
        answers = [
            duck.from_arrow(rows).aggregate(totals).order("category").fetchall() for rows in (expected, *readers)
        ]
    assert answers[0] == answers[1] == answers[2]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("feature", ["", "&feature-sqlalchemy-prepared-statements=on"], ids=["inlined", "bound"])
def test_sqlalchemy_as_superset_uses_it(items_server, feature):
    engine = sqlalchemy.create_engine(f"datafusion+flightsql://127.0.0.1:{items_server.port}?insecure=true{feature}")
    inspector = sqlalchemy.inspect(engine)
    assert inspector.get_schema_names() == ["main", "sales"]
    assert inspector.get_table_names("sales") == ["orders"]
    assert [column["name"] for column in inspector.get_columns("items", "main")][:2] == ["id", "name"]
    orders = sqlalchemy.table("orders", sqlalchemy.column("order_id"), sqlalchemy.column("item_id"), schema="sales")
    with engine.connect() as connection:
        assert connection.execute(sqlalchemy.select(orders.c.order_id).where(orders.c.item_id == 7)).all() == [
            (1,),
            (2,),
        ]
    engine.dispose()


@pytest.mark.parametrize(
    "descriptor", [flight.FlightDescriptor.for_path("items"), flight.FlightDescriptor.for_command("FROM items")]
)
def test_the_calls_that_airport_makes(items_server, expected, descriptor):
    client = items_server.flight()
    info = client.get_flight_info(descriptor)
    assert info.descriptor == descriptor
    parameters = {
        "json_filters": "{}",
        "column_ids": [1],
        "table_function_parameters": b"\xff",
        "at_unit": "",
        "at_value": "",
    }
    body = msgpack.packb({"descriptor": descriptor.serialize(), "parameters": parameters}, use_bin_type=False)
    (result,) = client.do_action(("endpoints", body))
    (endpoint,) = map(flight.FlightEndpoint.deserialize, msgpack.unpackb(result.body.to_pybytes(), raw=True))
    assert [location.uri for location in endpoint.locations] == [b"arrow-flight-reuse-connection://?"]
    assert client.do_get(endpoint.ticket).read_all().equals(expected)
    for bad in (b"", body[:9], b"\x81\xa1x" + b"\x91" * 1_000_000):
        with pytest.raises(pa.ArrowInvalid, match="MessagePack"):
            list(client.do_action(("endpoints", bad)))
