"""Real English for tests: the sentences of the reference manual that comes with Python."""

import re
from pydoc_data.topics import topics


def sentences() -> list[str]:
    text = " ".join(" ".join(topics[name] for name in sorted(topics)).split())
    return [sentence for sentence in re.split(r"(?<=[.:]) ", text.replace('"', "")) if len(sentence) < 600]
