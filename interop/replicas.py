"""Three servers on one root, and a table for them."""

import contextlib
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import lance
import numpy as np
import pyarrow as pa


def rows(first: int, count: int) -> pa.Table:
    ids = np.arange(first, first + count)
    elements = np.random.default_rng(first).normal(size=count * 8).astype(np.float32)
    vectors = pa.FixedSizeListArray.from_arrays(elements, 8)
    return pa.table({"id": ids, "odd": pa.array(ids, mask=ids % 2 == 0), "vec": vectors})


def write(root: Path) -> lance.LanceDataset:
    """Writes `t`: twelve fragments of 1,000 rows, less every tenth row."""
    table = lance.write_dataset(rows(0, 12_000), root / "t.lance", max_rows_per_file=1000)
    table.delete("id % 10 = 3")
    return table


def start(serve: Callable[..., Any], root: Path, *flags: Any) -> dict[str, Any]:
    """Returns the servers by URI. Each is given the peers in a different order."""
    with contextlib.ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(3)]
    scheme = "grpc+tls" if "--tls-cert" in flags else "grpc"
    uris = [f"{scheme}://127.0.0.1:{port}" for port in ports]
    return {
        uri: serve(root, "--listen", uri.partition("://")[2], "--peers", ",".join(uris[i:] + uris[:i]), *flags)
        for i, uri in enumerate(uris)
    }


def kill(server: Any) -> None:
    server.process.kill()
    server.process.wait()
