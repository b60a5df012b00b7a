package rel

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
)

// UnionAll returns the rows of each input in turn. They have the same types; the first names the columns.
func UnionAll(ins ...exec.Node) exec.Node {
	fields, parts := ins[0].Schema().Fields(), 0
	for _, in := range ins {
		parts += in.Parts()
		for c, field := range in.Schema().Fields() {
			fields[c].Nullable = fields[c].Nullable || field.Nullable
			if !field.Metadata.Equal(fields[c].Metadata) {
				fields[c].Metadata = arrow.Metadata{}
			}
		}
	}
	return &union{shape{arrow.NewSchema(fields, nil), ins, parts}}
}

type union struct{ shape }

func (u *union) String() string { return "UnionAll" }

func (u *union) Open(ctx context.Context, env *exec.Env, part int) (batch.Stream, error) {
	ins := u.children
	for part >= ins[0].Parts() {
		part, ins = part-ins[0].Parts(), ins[1:]
	}
	in, err := env.Open(ctx, ins[0], part)
	if err != nil {
		return nil, err
	}
	return batch.Map(in, u.schema, func(_ context.Context, b arrow.RecordBatch) (arrow.RecordBatch, error) {
		return array.NewRecordBatch(u.schema, b.Columns(), b.NumRows()), nil
	}), nil
}

// Intersect returns the rows that both inputs have; with all, as often as both have them.
func Intersect(left, right exec.Node, all bool) (exec.Node, error) {
	return compareSets("Intersect", left, right, all, func(l, r int64) int64 { return min(l, r) })
}

// Except returns the rows of left that right lacks; with all, each row of right cancels only one.
func Except(left, right exec.Node, all bool) (exec.Node, error) {
	return compareSets("Except", left, right, all, func(l, r int64) int64 { return l - r })
}

// compareSets counts each row on each side, and returns as many copies as those counts call for.
func compareSets(label string, left, right exec.Node, all bool, copies func(l, r int64) int64) (exec.Node, error) {
	width := left.Schema().NumFields()
	names := make([]string, width)
	for c, field := range left.Schema().Fields() {
		names[c] = field.Name
	}
	names = append(names, "on_left")
	both := UnionAll(
		Project(left, append(columnsOf(left.Schema()), expr.Bool(true)), names),
		Project(right, append(columnsOf(right.Schema()), expr.Bool(false)), names))
	columns := columnsOf(both.Schema())
	count := Call{Name: "count", Type: arrow.PrimitiveTypes.Int64}
	countLeft := count
	countLeft.Filter = columns[width]
	counted, err := Aggregate(both, columns[:width], []Call{countLeft, count}, nil)
	if err != nil {
		return nil, err
	}
	if all {
		label += " all"
	}
	schema := arrow.NewSchema(counted.Schema().Fields()[:width], nil)
	return &setComparison{shape{schema, []exec.Node{counted}, 1}, label, all, copies}, nil
}

type setComparison struct {
	shape
	label  string
	all    bool
	copies func(l, r int64) int64
}

func (s *setComparison) String() string { return s.label }

func (s *setComparison) Open(ctx context.Context, env *exec.Env, _ int) (batch.Stream, error) {
	width := s.schema.NumFields()
	return start(ctx, env, s, func(r *run) error {
		return batch.ForEach(r.ctx, r.open(s.children[0]), func(b arrow.RecordBatch) error {
			values := array.NewRecordBatch(s.schema, slices.Clip(b.Columns()[:width]), b.NumRows())
			defer values.Release()
			totals, room := b.Column(width+1).(*array.Int64), rowsThatFit(widthOf(values))
			var rows []int32
			for row, onLeft := range b.Column(width).(*array.Int64).Values() {
				onRight := totals.Value(row) - onLeft
				if !s.all {
					onLeft, onRight = min(onLeft, 1), min(onRight, 1)
				}
				for range s.copies(onLeft, onRight) {
					if rows = append(rows, int32(row)); len(rows) == room {
						if err := r.give(batch.TakeBatch(values, rows)); err != nil {
							return err
						}
						rows = rows[:0]
					}
				}
			}
			return r.give(batch.TakeBatch(values, rows))
		})
	})
}
