"""The searches and the stream again, on ten times the rows."""

from dataclasses import replace

from bench import harness, search, stream
from bench.harness import Row


def run(options: harness.Options) -> list[Row]:
    larger = replace(options, rows=10 * options.rows)
    return search.run(larger) + stream.run(larger)
