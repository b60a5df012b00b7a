package batch

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/lanceio/errs"
)

var (
	text     = arrow.BinaryTypes.String
	int8Type = arrow.PrimitiveTypes.Int8
	pair     = arrow.StructOf(arrow.Field{Name: "a", Type: int8Type, Nullable: true}, arrow.Field{Name: "b", Type: text, Nullable: true})
	words    = []string{`""`, `"a"`, `"café"`, `"a value of more than sixteen bytes"`}
	numbers  = []string{"0", "1", "-7", "100"}
	pairs    = []string{`{"a":1,"b":"x"}`, `{"a":null,"b":"yy"}`, `{"a":3,"b":null}`}
	lists    = []string{"[]", "[1]", "[2,null,3]"}
)

var samples = []struct {
	arrow.DataType
	values []string
}{
	{arrow.Null, []string{"null"}},
	{arrow.FixedWidthTypes.Boolean, []string{"true", "false"}},
	{int8Type, numbers},
	{arrow.FixedWidthTypes.Float16, numbers},
	{arrow.PrimitiveTypes.Float32, numbers},
	{arrow.PrimitiveTypes.Int64, numbers},
	{&arrow.Decimal128Type{Precision: 20, Scale: 2}, numbers},
	{&arrow.Decimal256Type{Precision: 50, Scale: 2}, numbers},
	{&arrow.FixedSizeBinaryType{ByteWidth: 3}, []string{`"YWJj"`, `"eHl6"`}},
	{text, words},
	{arrow.BinaryTypes.LargeString, words},
	{arrow.BinaryTypes.StringView, words},
	{&arrow.DictionaryType{IndexType: int8Type, ValueType: text}, words},
	{arrow.ListOf(int8Type), lists},
	{arrow.LargeListOf(int8Type), lists},
	{arrow.ListViewOf(int8Type), lists},
	{arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32), []string{"[1,2]", "[null,3]"}},
	{arrow.MapOf(text, int8Type), []string{"[]", `[{"key":"k","value":1},{"key":"l","value":null}]`}},
	{pair, pairs},
	{arrow.ListOf(pair), []string{"[]", "[" + strings.Join(pairs, ",") + ",null]"}},
	{arrow.FixedSizeListOf(3, pair), []string{"[" + strings.Join(pairs, ",") + "]", "[null,null," + pairs[0] + "]"}},
	{extensions.NewUUIDType(), []string{`"00000000-0000-0000-0000-000000000001"`, `"ffffffff-0000-0000-0000-000000000002"`}},
}

// randomSlice returns n rows that lie inside a longer array.
func randomSlice(t *testing.T, mem memory.Allocator, r *rand.Rand, dt arrow.DataType, values []string, n int) arrow.Array {
	if r.IntN(3) > 0 {
		values = append(slices.Clone(values), "null")
	}
	skip := r.IntN(11)
	rows := make([]string, skip+n+3)
	for i := range rows {
		rows[i] = values[r.IntN(len(values))]
	}
	whole, _, err := array.FromJSON(mem, dt, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	if err != nil {
		t.Fatal(err)
	}
	defer whole.Release()
	return array.NewSlice(whole, int64(skip), int64(skip+n))
}

func TestKernelsPickTheRightRows(t *testing.T) {
	for _, sample := range samples {
		t.Run(sample.String(), func(t *testing.T) {
			mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
			defer mem.AssertSize(t, 0)
			r := rand.New(rand.NewPCG(1, 2))
			for range 30 {
				sources := make([]arrow.Array, 1+r.IntN(3))
				var all, mixed, first []Ref
				var rows []int32
				for s := range sources {
					sources[s] = randomSlice(t, mem, r, sample.DataType, sample.values, r.IntN(20))
					for row := range sources[s].Len() {
						all = append(all, Ref{int32(s), int32(row)})
					}
				}
				for range r.IntN(30) {
					ref := Ref{-1, -1}
					if len(all) > 0 && r.IntN(8) > 0 {
						ref = all[r.IntN(len(all))]
					}
					if mixed = append(mixed, ref); ref.Source <= 0 {
						first, rows = append(first, ref), append(rows, ref.Row)
					}
				}
				holds := func(name string, want []Ref) func(arrow.Array, error) {
					return func(got arrow.Array, err error) {
						if err != nil || got.Len() != len(want) || !arrow.TypeEqual(got.DataType(), sample.DataType) {
							t.Fatalf("%s gave %v, %v", name, got, err)
						}
						defer got.Release()
						for i, ref := range want {
							value := array.NullValueStr
							if ref.Source >= 0 {
								value = sources[ref.Source].ValueStr(int(ref.Row))
							}
							if got.ValueStr(i) != value {
								t.Fatalf("%s: row %d is %s, want %s", name, i, got.ValueStr(i), value)
							}
						}
					}
				}
				holds("Take", first)(Take(sources[0], rows))
				holds("Interleave", mixed)(Interleave(sources, mixed))
				holds("Concat", all)(Concat(sources))
				holds("Nulls", []Ref{{-1, 0}, {-1, 0}})(Nulls(sample.DataType, 2), nil)
				Release(sources)
			}
		})
	}
}

func TestSelected(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for n := range 40 {
		mask := randomSlice(t, memory.DefaultAllocator, r, arrow.FixedWidthTypes.Boolean, []string{"true", "false"}, n).(*array.Boolean)
		var want []int32
		for i := range n {
			if mask.IsValid(i) && mask.Value(i) {
				want = append(want, int32(i))
			}
		}
		if got := Selected(nil, mask); !slices.Equal(got, want) {
			t.Fatalf("%v selects %v", mask, got)
		}
	}
}

func TestDictionariesThatOutgrowTheirIndex(t *testing.T) {
	var sources []arrow.Array
	for s := range 2 {
		builder := array.NewDictionaryBuilder(memory.DefaultAllocator, &arrow.DictionaryType{IndexType: int8Type, ValueType: text})
		for i := range 100 {
			if err := builder.AppendValueFromString(fmt.Sprint(s, "/", i)); err != nil {
				t.Fatal(err)
			}
		}
		sources = append(sources, builder.NewArray())
	}
	if _, err := Concat(sources); !errs.Is(err, errs.Exhausted) {
		t.Fatalf("got %v", err)
	}
}

func textBatch(mem memory.Allocator, lengths ...int) arrow.RecordBatch {
	builder := array.NewStringBuilder(mem)
	defer builder.Release()
	for _, n := range lengths {
		builder.Append(strings.Repeat("x", n))
	}
	return New(arrow.NewSchema([]arrow.Field{{Name: "s", Type: text}}, nil), []arrow.Array{builder.NewArray()}, len(lengths))
}

func TestSizeCountsOnlyTheSlice(t *testing.T) {
	if got := Size(Slice(textBatch(memory.DefaultAllocator, 1000, 6, 16, 1000), 1, 3)); got != 30 {
		t.Errorf("two strings take %d bytes, want 30", got)
	}
	vectors := Nulls(arrow.FixedSizeListOf(128, arrow.PrimitiveTypes.Float32), 100)
	if got := ArraySize(array.NewSlice(vectors, 50, 58)); got != 8*512+128+1 {
		t.Errorf("eight vectors take %d bytes", got)
	}
}

func TestSplitAndRechunk(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	in := []arrow.RecordBatch{
		textBatch(mem, 1), textBatch(mem), textBatch(mem, 1), textBatch(mem, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1),
		textBatch(mem, 500, 46, 46, 1), textBatch(mem, 1),
	}
	defer Release(in)
	for name, c := range map[string]struct {
		cut  func(Stream, int, int64) Stream
		want []int64
	}{"Split": {Split, []int64{1, 1, 6, 4, 1, 2, 1, 1}}, "Rechunk": {Rechunk, []int64{6, 6, 1, 2, 2}}} {
		out, err := Collect(t.Context(), c.cut(FromBatches(in[0].Schema(), in...), 6, 100))
		var got []int64
		for _, b := range out {
			got = append(got, b.NumRows())
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s gave %v, %v; want %v", name, got, err, c.want)
		}
		Release(out)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Collect(ctx, FromBatches(in[0].Schema(), in...)); err != context.Canceled {
		t.Errorf("a cancelled stream gave %v", err)
	}
}
