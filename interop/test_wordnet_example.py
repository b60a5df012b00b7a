"""The example under examples/wordnet, on a small sample."""

import subprocess
import sys

import lance
import pytest
from conftest import PROJECT


@pytest.mark.full
def test_reverse_dictionary(serve, tmp_path):
    # The first gloss of WordNet is in every sample.
    question = "something perceived to have a distinct existence"
    command = [sys.executable, "-m", "examples.wordnet", "--server", serve(tmp_path).uri, "--glosses", "500", question]
    lines = [line.split() for line in subprocess.check_output(command, cwd=PROJECT, text=True).splitlines() if line]
    best = {line[0]: line[1] for line in reversed(lines[1:])}
    assert best == {"vector": "entity:", "text": "entity:", "both": "entity:"}
    table = lance.dataset(tmp_path / "glosses.lance")
    assert table.count_rows() == 500 and len(table.describe_indices()) == 3
