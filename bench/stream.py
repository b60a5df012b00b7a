"""What a pyarrow.flight client sees: all of items as a stream, and one search."""

import json
import statistics
import sys
import time
from typing import Any

from pyarrow import flight

from bench import harness, search, workloads
from bench.harness import Row

PEER = "pylance behind pyarrow.flight"


def gigabytes_a_second(server: harness.Server, ticket: dict[str, Any]) -> float:
    rates = []
    with flight.connect(server.uri) as client:
        for _ in range(6):
            begin = time.perf_counter()
            size = sum(chunk.data.nbytes for chunk in client.do_get(flight.Ticket(json.dumps(ticket))))
            rates.append(size / (time.perf_counter() - begin) / 1e9)
    return statistics.median(rates[1:])


def median_millis(server: harness.Server, tickets: list[dict[str, Any]]) -> float:
    encoded = [flight.Ticket(json.dumps(ticket)) for ticket in tickets]
    with flight.connect(server.uri) as client:
        for _ in ("warm", "timed"):
            timing = harness.in_process(lambda i: client.do_get(encoded[i]).read_all(), len(encoded))
    return timing.percentile(50)


def run(options: harness.Options) -> list[Row]:
    root = workloads.items(options.rows)
    vectors = workloads.item_queries(options.queries)
    nearest = {"column": "vec", "k": search.K, "nprobes": search.PROBES}
    peer_tickets = [{"columns": ["id", "price", "_distance"], "nearest": nearest | {"q": v.tolist()}} for v in vectors]
    with harness.start([sys.executable, "-m", "bench.peer_server", root / "items.lance"]) as peer:
        their_rate, their_peak = gigabytes_a_second(peer, {}), peer.peak_mib()
        ceiling = gigabytes_a_second(peer, {"ready": options.rows})
        their_search = median_millis(peer, peer_tickets)
    with harness.serve(root) as server:
        rate, peak = gigabytes_a_second(server, {"sql": "SELECT * FROM items"}), server.peak_mib()
        our_search = median_millis(server, search.Searches(vectors).tickets())
        floor = median_millis(server, [{"sql": "SELECT 1"}] * options.queries)
    return [
        Row("stream all of items", "GB/s", rate, their_rate, PEER, higher_is_better=True),
        Row("the same", "GB/s", rate, ceiling, "ready batches from pyarrow.flight", higher_is_better=True),
        Row("the server's peak memory", "MiB", peak, their_peak, PEER),
        Row("IVF_PQ search, p50", "ms", our_search, their_search, PEER, note=f"`SELECT 1` takes {floor:.3g} ms"),
    ]
