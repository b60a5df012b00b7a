"""Reads the glosses of WordNet 3.0, Copyright 2006 by Princeton University, from Debian's wordnet-base."""

import os
import re
from pathlib import Path

import pyarrow as pa


def read() -> pa.Table:
    """Returns id, part_of_speech, words and gloss for each set of synonyms."""
    folder = Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet"))
    if not (folder / "data.noun").exists():
        raise SystemExit(f"{folder} holds no WordNet; install wordnet-base, or set WNSEARCHDIR")
    rows: list[dict[str, object]] = []
    for part in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part}").read_text().splitlines():
            if line.startswith(" "):  # the licence
                continue
            head, gloss = line.split("|", 1)
            fields = head.split()
            words = ", ".join(fields[4 : 4 + 2 * int(fields[3], 16) : 2]).replace("_", " ")
            words = re.sub(r"\(\w+\)", "", words)  # where an adjective may stand
            rows.append({"id": len(rows), "part_of_speech": part, "words": words, "gloss": gloss.strip()})
    return pa.Table.from_pylist(rows)
