package rel

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestValuesFilterProjectAndLimit(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)
	rows := [][]expr.Expr{{expr.Null(arrow.PrimitiveTypes.Int64)}}
	for i := range int64(batch.MaxRows + 3) {
		rows = append(rows, []expr.Expr{must(expr.Cast(expr.Int(i), arrow.PrimitiveTypes.Int64))})
	}
	n := &expr.Column{Name: "n", DataType: arrow.PrimitiveTypes.Int64}
	kept := Filter(Values(schema, rows), must(expr.Call(">", n, expr.Int(8188))))
	doubled := Project(kept, []expr.Expr{must(expr.Call("+", n, n))}, []string{"twice"})
	for _, c := range []struct {
		count, offset int64
		want          string
	}{{3, 1, "[16380 16382 16384]"}, {-1, 4, "[16386 16388]"}, {0, 0, "[]"}, {5, 99, "[]"}} {
		got := must(batch.CollectOne(t.Context(), must(new(exec.Env).Run(t.Context(), Limit(doubled, c.count, c.offset)))))
		if fmt.Sprint(got.Column(0)) != c.want || got.ColumnName(0) != "twice" {
			t.Errorf("LIMIT %d OFFSET %d gave %v, want %s", c.count, c.offset, got, c.want)
		}
	}
}

func TestNarrowDictionariesWithManyValues(t *testing.T) {
	kind := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	schema := arrow.NewSchema([]arrow.Field{{Name: "e", Type: kind, Nullable: true}}, nil)
	var batches []arrow.RecordBatch
	var want []string
	for range 3 {
		builder := array.NewDictionaryBuilder(memory.DefaultAllocator, kind)
		for range 100 {
			want = append(want, fmt.Sprintf("%03d", len(want)))
			if err := builder.AppendValueFromString(want[len(want)-1]); err != nil {
				t.Fatal(err)
			}
		}
		batches = append(batches, batch.New(schema, []arrow.Array{builder.NewArray()}, 100))
	}
	in := Batches(schema, batches...)
	e := parse(in, "e")
	for _, plan := range []exec.Node{
		Sort(in, parseOrder(in, "e"), -1),
		must(Aggregate(in, e, []Call{parseCall(in, "max(e)").Call}, nil)),
		must(Join(JoinSpec{Left: in, Right: in, LeftKeys: e, RightKeys: e, Output: []int{1}})),
		must(Window(in, nil, nil, []WindowCall{parseCall(in, "lag(e)")})),
	} {
		var got []string
		for _, b := range must(batch.Collect(t.Context(), must(new(exec.Env).OpenAll(t.Context(), plan)))) {
			for row := range int(b.NumRows()) {
				got = append(got, b.Column(0).(*array.Dictionary).ValueStr(row))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v gave %v", exec.Lines(plan), got)
		}
	}
}
