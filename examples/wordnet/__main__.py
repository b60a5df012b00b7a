"""A reverse dictionary: describe a thing, and find the word for it by meaning, by wording, and by both."""

import argparse
import os
import sys
from collections.abc import Iterator

import adbc_driver_flightsql.dbapi
import numpy as np
import onnxruntime
import pyarrow as pa
from tokenizers import Tokenizer

from examples.wordnet import glosses

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
QUESTIONS = ["a doctor who looks after animals", "afraid of small spaces", "an instrument for measuring wind speed"]
SEARCHES = {
    "vector": "SELECT words, gloss FROM vector_search('glosses', 'vec', $1, k => 3)",
    "text": "SELECT words, gloss FROM text_search('glosses', ['words', 'gloss'], $1, k => 3)",
    "both": "SELECT words, gloss FROM hybrid_search('glosses', 'vec', $1, 'gloss', $2, k => 30) LIMIT 3",
}


class Embedder:
    def __init__(self) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read on import
        from huggingface_hub import hf_hub_download

        onnxruntime.disable_telemetry_events()
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))

    def __call__(self, texts: list[str]) -> pa.Array:
        """Returns the mean of each text's token vectors, at unit length."""
        encoded = [np.trim_zeros(self.tokenizer.encode(text).ids) for text in texts]  # 0 is padding
        width = max(map(len, encoded))
        ids = np.array([np.pad(row, (0, width - len(row))) for row in encoded], np.int64)
        mask = np.sign(ids)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums = (self.session.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1)
        unit = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return pa.FixedSizeListArray.from_arrays(unit.astype(np.float32).ravel(), DIMENSIONS)


def embedded(table: pa.Table, embed: Embedder) -> pa.RecordBatchReader:
    # Texts of like length waste the least on padding.
    table = table.take(np.argsort([len(gloss) for gloss in table["gloss"].to_pylist()]))

    def batches() -> Iterator[pa.RecordBatch]:
        done = 0
        for batch in table.to_batches(64):
            yield batch.append_column("vec", embed(batch["gloss"].to_pylist()))
            done += len(batch)
            print(f"\rembedded {done} of {len(table)}", end="\n" * (done == len(table)), file=sys.stderr)

    schema = table.schema.append(pa.field("vec", pa.list_(pa.float32(), DIMENSIONS)))
    return pa.RecordBatchReader.from_batches(schema, batches())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.wordnet", description=__doc__)
    parser.add_argument("questions", nargs="*", default=QUESTIONS, metavar="QUESTION")
    parser.add_argument("--server", default="grpc://127.0.0.1:32010")
    parser.add_argument("--glosses", type=int, default=20_000, help="how many to load, if the table is not there yet")
    args = parser.parse_args()
    embed = Embedder()
    with adbc_driver_flightsql.dbapi.connect(args.server, autocommit=True) as db, db.cursor() as cursor:
        cursor.execute("FROM information_schema.tables WHERE table_schema = 'main' AND table_name = 'glosses'")
        if not cursor.fetchall():
            table = glosses.read()
            sample = np.linspace(0, len(table) - 1, min(args.glosses, len(table)), dtype=int)
            cursor.adbc_ingest("glosses", embedded(table.take(sample), embed))
            for statement in (
                "CREATE INDEX vec_idx ON glosses (vec) WITH (metric = 'cosine')",
                "CREATE INDEX gloss_idx ON glosses USING INVERTED (gloss) WITH (with_position = true)",
                "CREATE INDEX words_idx ON glosses USING INVERTED (words) WITH (with_position = true)",
            ):
                cursor.execute(statement)
                cursor.fetchall()
        for question in args.questions:
            print(f"\n{question}")
            vector, text = embed([question]), pa.array([question])
            for way, values in {"vector": [vector], "text": [text], "both": [vector, text]}.items():
                cursor.execute(SEARCHES[way], pa.record_batch(values, names=["1", "2"][: len(values)]))
                for words, gloss in cursor.fetchall():
                    print(f"  {way:<6}  {words}: {gloss[:80]}")


main()
