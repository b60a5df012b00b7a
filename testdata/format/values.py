"""Seeded Arrow data of any type, in patterns that draw out each of Lance's encodings."""

import decimal

import numpy as np
import pyarrow as pa

PATTERNS = ["wide", "small", "runs", "few", "constant"]
WORDS = ["the", "quick", "brown", "fox", "café", "naïve", "東京", "lance", "table", "vector", "über", "jumps", "over"]


class Maker:
    def __init__(self, seed: int, null_structs: bool = True) -> None:
        self.null_structs = null_structs
        self.rng = np.random.default_rng(seed)

    def numbers(self, n: int, pattern: str) -> np.ndarray:
        """Returns int64 values that are spread as the pattern says."""
        rng = self.rng
        if pattern == "wide":
            return rng.integers(-(2**62), 2**62, n)
        if pattern == "small":
            return rng.integers(0, 2 ** int(rng.integers(1, 31)), n)
        if pattern == "runs":
            return np.cumsum(rng.random(n) < rng.choice([0.1, 0.002]))
        if pattern == "few":
            return rng.choice(rng.integers(-(2**62), 2**62, 40), n)
        return np.full(n, 7)

    def mask(self, n: int, nulls: float) -> pa.Array | None:
        return pa.array(self.rng.random(n) < nulls) if nulls else None

    def text(self, number: int, words: int) -> str:
        count = number % (words + 1)
        return " ".join(WORDS[(number // (i + 1) + i) % len(WORDS)] for i in range(count)) + (
            str(number % 100_003) if count else ""
        )

    def leaf(self, t: pa.DataType, n: int, pattern: str, words: int) -> pa.Array:
        numbers = self.numbers(n, pattern)
        if pa.types.is_null(t):
            return pa.nulls(n)
        if pa.types.is_boolean(t):
            return pa.array(numbers % 2 == 1)
        if pa.types.is_floating(t):
            return pa.array(((numbers % 60_000) / 7).astype(t.to_pandas_dtype()))
        if pa.types.is_decimal(t):
            return pa.array([decimal.Decimal(int(x) % 10**9 - 500).scaleb(-t.scale) for x in numbers], t)
        if pa.types.is_fixed_size_binary(t):
            return pa.array(
                [(int(x).to_bytes(8, "little", signed=True) * t.byte_width)[: t.byte_width] for x in numbers], t
            )
        if t in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            return pa.array([self.text(abs(int(x)), words) for x in numbers], pa.string()).cast(t)
        if pa.types.is_time(t):
            numbers %= 86_400
        if pa.types.is_date64(t):
            numbers = numbers % 20_000 * 86_400_000
        return pa.array(numbers.astype(f"int{t.bit_width}")).view(t)

    def array(
        self, t: pa.DataType, n: int, pattern: str = "wide", nulls: float = 0, words: int = 4, items: int = 4
    ) -> pa.Array:
        """Returns n values, with the given share of nulls at every level."""

        def child(field: pa.Field, count: int) -> pa.Array:
            return self.array(field.type, count, pattern, nulls if field.nullable else 0, words, min(items, 4))

        mask = self.mask(n, nulls)
        if pa.types.is_struct(t):
            if t.num_fields == 0:
                return pa.array([{}] * n, t)
            return pa.StructArray.from_arrays(
                [child(f, n) for f in t], fields=list(t), mask=mask if self.null_structs else None
            )
        if pa.types.is_fixed_size_list(t):
            return pa.FixedSizeListArray.from_arrays(child(t.value_field, n * t.list_size), type=t, mask=mask)
        if pa.types.is_list(t) or pa.types.is_large_list(t) or pa.types.is_map(t):
            lengths = self.rng.integers(0, items + 1, n)
            if mask is not None:
                lengths[np.asarray(mask)] = 0
            offsets, count = np.concatenate([[0], np.cumsum(lengths)]), int(lengths.sum())
            if pa.types.is_map(t):
                return pa.MapArray.from_arrays(
                    offsets, child(t.key_field, count), child(t.item_field, count), type=t, mask=mask
                )
            kind = pa.ListArray if pa.types.is_list(t) else pa.LargeListArray
            return kind.from_arrays(offsets, child(t.value_field, count), type=t, mask=mask)
        if pa.types.is_dictionary(t):
            distinct = self.leaf(t.value_type, 50, "wide", words).unique()
            indices = pa.array(
                self.numbers(n, pattern) % len(distinct), t.index_type, mask=None if mask is None else np.asarray(mask)
            )
            return pa.DictionaryArray.from_arrays(indices, distinct)
        values = self.leaf(t, n, pattern, words)
        if mask is None or pa.types.is_null(t):
            return values
        return values.take(pa.array(np.arange(n), mask=np.asarray(mask)))
