"""Records DuckDB's answers to SQL expressions: judge.py DIR SEED PER_TEMPLATE. The templates are the .txt files here.

In a template, {{a ; b}} stands for either choice and $name for any member of a set. Of the expressions that a
template stands for, at most PER_TEMPLATE are drawn.
"""

import itertools
import json
import random
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import table

ZONE = "America/New_York"
SETS = {
    "int": "i8 i16 i32 i64 u8 u16 u32 u64",
    "float": "f16 f32 f64",
    "dec": "d4 d15 d30",
    "num": "i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64 d4 d15 d30",
    "lit": "0 1 -1 3 100 1000 5000000000 2.5 -0.125 0.1 1e1 NULL",
    "text": "s big dict sv",
    "stamp": "ts ts_s ts_ms ts_ns",
    "zoned": "tz tz_ms tz_ns",
    "when": "dt ts ts_ms tz",
    "list": "li li2 ls ll",
    "vec": "v v16 v64",
    "cmp": "= <> < <= > >=",
    "unit": "microsecond millisecond second minute hour day week month quarter year decade century millennium",
    "numtype": "TINYINT SMALLINT INT BIGINT UTINYINT UINTEGER UBIGINT FLOAT DOUBLE DECIMAL(5,2) DECIMAL(30,10) BOOL",
    "timetype": "DATE TIME TIMESTAMP TIMESTAMP_S TIMESTAMP_MS TIMESTAMP_NS TIMESTAMPTZ",
}


def expand(template: str, sets: dict[str, str]) -> list[str]:
    pieces = re.split(r"(\{\{.*?\}\}|\$[a-z]{3,})", template)
    choices = []
    for piece in pieces:
        if piece.startswith("{{"):
            choices.append([text for choice in piece[2:-2].split(" ; ") for text in expand(choice, sets)])
        else:
            choices.append(sets[piece[1:]].split() if re.match(r"\$[a-z]{3}", piece) else [piece])
    return ["".join(parts) for parts in itertools.product(*choices)]


def answers(db: duckdb.DuckDBPyConnection, sql: str, retried: bool = False) -> Iterator[dict[str, Any]]:
    try:
        rows = db.execute(f"SELECT typeof(x), x::VARCHAR FROM (SELECT {sql} AS x FROM t)").fetchall()
    except duckdb.ParserException:
        raise
    except duckdb.Error as error:
        # Where DuckDB finds two overloads equally good, Javelin takes the first.
        if "Could not choose a best candidate" not in str(error) and not retried:
            yield {"SQL": sql, "Error": str(error).splitlines()[0]}
        of_one_row = not re.match("Binder|Syntax|.*Unimplemented type for cast", str(error))
        if of_one_row and not retried:
            yield from answers(db, f"TRY({sql})", True)  # one row's failure must not hide the answers of the others
    else:
        yield {"SQL": sql, "Type": rows[0][0], "Rows": [row[1] for row in rows]}


def main() -> None:
    out, seed, per_template = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    data = table.make(seed)
    with pa.ipc.new_stream(out / "table.arrows", data.schema) as writer:
        writer.write_table(pa.concat_tables([data.slice(0, 3), data]).combine_chunks())  # to be read at an offset
    db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    db.execute(f"SET TimeZone = '{ZONE}'")
    db.register("source", table.without_half_floats(data))
    db.execute("CREATE TABLE t AS FROM source; PRAGMA disable_optimizer")
    sets = SETS | {"any": " ".join(data.column_names)}
    families = {}
    for path in sorted(Path(__file__).parent.glob("*.txt")):
        cases: list[dict[str, Any]] = []
        for template in path.read_text().splitlines():
            if template and not template.startswith("--"):
                expressions = expand(template, sets)
                for sql in random.Random(f"{seed} {template}").sample(expressions, min(per_template, len(expressions))):
                    cases += answers(db, sql)
        families[path.stem] = cases
    (out / "answers.json").write_text(json.dumps({"Zone": ZONE, "Families": families}))


if __name__ == "__main__":
    main()
