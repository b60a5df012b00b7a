package batch

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestRechunkKeepsDictionariesAsTheyAre(t *testing.T) {
	coded := &arrow.DictionaryType{IndexType: int8Type, ValueType: text}
	schema := arrow.NewSchema([]arrow.Field{{Name: "d", Type: coded}}, nil)
	var in []arrow.RecordBatch
	for _, entries := range [][]string{{"a", "b"}, {"a", "b"}, {"c", "d"}} {
		values, codes := array.NewStringBuilder(memory.DefaultAllocator), array.NewInt8Builder(memory.DefaultAllocator)
		values.AppendValues(entries, nil)
		codes.Append(1)
		in = append(in, New(schema, []arrow.Array{array.NewDictionaryArray(coded, codes.NewArray(), values.NewArray())}, 1))
	}
	out, err := Collect(t.Context(), Rechunk(FromBatches(schema, in...), 100, 1000))
	var got []string
	for _, b := range out {
		column := b.Column(0).(*array.Dictionary)
		got = append(got, column.Dictionary().String()+column.Indices().String())
	}
	if want := []string{`["a" "b"][1 1]`, `["c" "d"][1]`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
