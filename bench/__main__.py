"""Runs the named benchmarks, or all of them, and prints one table for each."""

import argparse
import importlib

from bench import harness

# Each is a module of this package with `run(options) -> list[Row]`.
BENCHMARKS = [
    "covering",
    "curve",
    "decoding",
    "exact",
    "index_alone",
    "indexing",
    "ingest",
    "s3",
    "scale",
    "search",
    "sql",
    "startup",
    "stream",
    "tables",
    "text",
    "variants",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--rows", type=int, default=harness.STANDARD_ROWS, help="rows of the items table")
    parser.add_argument("--queries", type=int, default=500, help="queries for each search figure")
    parser.add_argument("--metrics", nargs="+", default=["l2"], help="for variants: l2, cosine, dot")
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {', '.join(sorted(unknown))}; there are {', '.join(BENCHMARKS)}")
    options = harness.Options(rows=args.rows, queries=args.queries, metrics=args.metrics)
    print(harness.describe_machine(), flush=True)
    for name in args.names or BENCHMARKS:
        rows = importlib.import_module(f"bench.{name}").run(options)
        print(f"\n### {name}\n\n{harness.format_table(rows)}", flush=True)


main()
