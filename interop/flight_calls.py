"""The ways in which a plain Flight client or an ADBC one asks for rows."""

import json
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from pyarrow import flight


def request(sql: str, *params: Any) -> bytes:
    return (json.dumps({"sql": sql, "params": params}) if params else sql).encode()


def by_ticket(server: Any, sql: str, *params: Any) -> pa.Table:
    with flight.connect(server.uri) as client:
        return client.do_get(flight.Ticket(request(sql, *params))).read_all()


def by_descriptor(server: Any, sql: str, *params: Any) -> pa.Table:
    with flight.connect(server.uri) as client:
        info = client.get_flight_info(flight.FlightDescriptor.for_command(request(sql, *params)))
        (endpoint,) = info.endpoints
        rows = client.do_get(endpoint.ticket).read_all()
    assert rows.schema.equals(info.schema, check_metadata=True)
    return rows


def by_adbc(server: Any, sql: str, *params: Any) -> pa.Table:
    return server.sql(sql, *params)


WAYS: list[Callable[..., pa.Table]] = [by_ticket, by_descriptor, by_adbc]
