package vector

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/schema"
)

func TestManyQueriesFindWhatEachFindsAlone(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 6))
		c := newCloud(r, 1+r.IntN(40))
		lists := array.NewFixedSizeListBuilder(memory.DefaultAllocator, int32(c.dim), arrow.PrimitiveTypes.Float32)
		ids := make([]dataset.RowID, 1+r.IntN(2000))
		for i, id := range r.Perm(len(ids)) {
			ids[i] = dataset.RowID(id)
			vector := c.draw(1)
			if odd := r.IntN(400); odd < 5 {
				for j := range vector {
					vector[j] *= []float32{0, 1e-20, 1e20, infinity, float32(math.NaN())}[odd]
				}
			}
			lists.Append(r.IntN(50) > 0)
			lists.ValueBuilder().(*array.Float32Builder).AppendValues(vector, nil)
		}
		rows := lists.NewArray()
		column, err := NewColumn(&schema.Field{Arrow: arrow.Field{Type: rows.DataType()}})
		if column.Metric = Metric(seed % 3); err != nil {
			t.Fatal(err)
		}
		var queries []Query
		for want := fewestScreened + r.IntN(30); len(queries) < want; {
			if query, err := column.Query(c.draw(1)); err == nil {
				queries = append(queries, query)
			}
		}
		k := []int{1, 10, 300}[r.IntN(3)]
		find := func(queries []Query) [][]Hit {
			exact := NewExact(column, queries, k, nil)
			if err := exact.Offer(t.Context(), ids, rows); err != nil {
				t.Fatal(err)
			}
			return exact.Lists()
		}
		for i, got := range find(queries) {
			if want := find(queries[i : i+1])[0]; !slices.Equal(got, want) {
				t.Fatalf("seed %d, query %d under %v: got %v, want %v", seed, i, column.Metric, got, want)
			}
		}
	}
}
