"""What BI tools send gives DuckDB's rows, through ADBC and JDBC."""

import datetime
import decimal
import re

import duckdb
import lance
import pytest
from pyarrow import flight

from testdata.serving import bi

COMMON, SPECIFIC = bi.statements()
COLUMNS = [
    ["id", "BIGINT"],
    ["name", "VARCHAR"],
    ["category", "VARCHAR"],
    ["price", "DOUBLE"],
    ["created_at", "TIMESTAMP"],
    ["tags", "VARCHAR[]"],
    ["vec", "FLOAT[8]"],
]
# The leading columns of each answer about the engine itself.
OWN_ANSWERS = {
    "DBeaver: current catalog and schema": [["javelin", "main"]],
    "Power BI: first level of the navigator, read from a column named database_name": [["javelin"]],
    "Metabase: columns of one table": COLUMNS,
    "Any tool: schema list": [["javelin", "main"]],
    "Metabase: table sync": [["javelin", "main", name, "BASE TABLE"] for name in ("categories", "items")],
    "Metabase: field sync": [[*column, "YES", i + 1] for i, column in enumerate(COLUMNS)],
    "Power BI: key discovery, where no rows is a valid answer": [],
}


@pytest.fixture(scope="module")
def server(serve_module, tmp_path_factory):
    root = tmp_path_factory.mktemp("bi")
    for name, table in bi.tables().items():
        lance.write_dataset(table, root / f"{name}.lance", max_rows_per_file=400)
    return serve_module(root)


@pytest.fixture(scope="module")
def duck():
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as connection:
        for name, table in bi.tables().items():
            connection.from_arrow(table).create(name)
        yield connection


def through_adbc(server):
    connection = server.adbc()
    client = server.flight()

    def run(sql):
        with connection.cursor() as cursor:
            prepared = cursor.adbc_execute_schema(sql)
            (partition,), promised = cursor.adbc_execute_partitions(sql)
            cursor.execute(sql)
            table = cursor.fetch_arrow_table()
        streamed = client.do_get(flight.FlightInfo.deserialize(partition).endpoints[0].ticket).read_all().schema
        assert prepared == promised == table.schema == streamed
        return table.column_names, [list(row) for row in zip(*(c.to_pylist() for c in table.columns), strict=True)]

    return run


def through_jdbc(server, jdbc):
    def run(sql):
        result = jdbc.query(sql)
        assert result["prepared"] == result["columns"]
        times = [column[1] in ("TIMESTAMP", "DATE") for column in result["columns"]]
        rows = [
            [datetime.datetime.fromisoformat(v) if time and v else v for v, time in zip(row, times, strict=True)]
            for row in result["rows"]
        ]
        return [column[0] for column in result["columns"]], rows

    jdbc.connect(server.port)
    return run


@pytest.fixture(scope="module", params=["adbc", pytest.param("jdbc", marks=pytest.mark.full)])
def run(request, server):
    if request.param == "adbc":
        yield through_adbc(server)
    else:
        jdbc = request.getfixturevalue("jdbc")
        yield through_jdbc(server, jdbc)
        jdbc.call("close")


def comparable(rows):
    """Flattens rows to a list of plain values, in an order that rounding does not disturb."""

    def flatten(value):
        if isinstance(value, list | tuple):
            return ["[", *(item for part in value for item in flatten(part)), "]"]
        if isinstance(value, decimal.Decimal | int) and not isinstance(value, bool):
            return [float(value)]
        if type(value) is datetime.date:
            value = datetime.datetime.combine(value, datetime.time())
        return [value.isoformat() if isinstance(value, datetime.datetime) else value]

    def key(row):
        return [(type(v).__name__, float(f"{v:.9g}") if isinstance(v, float) else v or "") for v in row]

    return [value for row in sorted(map(flatten, rows), key=key) for value in row]


@pytest.mark.parametrize("sql", COMMON.values(), ids=COMMON)
def test_duckdb_gives_the_same_rows(run, duck, sql):
    names, rows = run(sql)
    expected = duck.execute(sql)
    assert names == [column[0] for column in expected.description]
    expected_rows = expected.fetchall()
    close = [pytest.approx(v, rel=1e-7) if isinstance(v, float) else v for v in comparable(expected_rows)]
    assert comparable(rows) == close
    if re.search(r"order by [^()]*\bid\b[^()]*$", sql, re.IGNORECASE):  # the order is total
        assert [comparable([row[:1]]) for row in rows] == [comparable([row[:1]]) for row in expected_rows]


@pytest.mark.parametrize("title", SPECIFIC)
def test_statements_about_the_engine(run, title):
    names, rows = run(SPECIFIC[title])
    if "version" in title:
        assert len(rows) == 1 and rows[0][0]
        return
    expected = OWN_ANSWERS[title]
    assert len(rows) == len(expected)
    assert [row[: len(wanted)] for row, wanted in zip(rows, expected, strict=True)] == expected
    assert "database_name" not in title or names[0] == "database_name"
