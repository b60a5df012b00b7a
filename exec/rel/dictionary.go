package rel

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
)

// overPlainValues builds an operator that mixes rows of many batches. Together
// those may have more values than a narrow dictionary can number, so it works on
// the values, and they are encoded again afterwards.
func overPlainValues(build func(ins ...exec.Node) (exec.Node, error), ins ...exec.Node) (exec.Node, error) {
	direct, err := build(ins...)
	if err != nil {
		return nil, err
	}
	plain := slices.Clone(ins)
	for i, in := range ins {
		fields := in.Schema().Fields()
		for c, field := range fields {
			if t, ok := field.Type.(*arrow.DictionaryType); ok && t.BitWidth() < 32 {
				fields[c].Type = t.ValueType
				plain[i] = recoded("DecodeDictionaries", in, arrow.NewSchema(fields, nil))
			}
		}
	}
	if slices.Equal(plain, ins) {
		return direct, nil
	}
	n, err := build(plain...)
	if err != nil || n.Schema().Equal(direct.Schema()) {
		return n, err
	}
	return recoded("EncodeDictionaries", n, direct.Schema()), nil
}

func recoded(label string, in exec.Node, schema *arrow.Schema) exec.Node {
	return &recode{shape{schema, []exec.Node{in}, in.Parts()}, label}
}

type recode struct {
	shape
	label string
}

func (n *recode) String() string { return n.label }

func (n *recode) Open(ctx context.Context, env *exec.Env, part int) (batch.Stream, error) {
	return start(ctx, env, n, func(r *run) error {
		in, err := env.Open(r.ctx, n.children[0], part)
		if err != nil {
			return err
		}
		return batch.ForEach(r.ctx, in, func(b arrow.RecordBatch) error { return n.convert(r, b, 0, int(b.NumRows())) })
	})
}

// convert halves the rows until their values fit.
func (n *recode) convert(r *run, b arrow.RecordBatch, from, to int) error {
	piece := batch.Slice(b, from, to)
	defer piece.Release()
	columns := make([]arrow.Array, piece.NumCols())
	for c, column := range piece.Columns() {
		converted, err := expr.CastArray(column, n.schema.Field(c).Type)
		if err == nil {
			columns[c] = converted
			continue
		}
		if batch.Release(columns); to-from <= 1 {
			return err
		}
		if err := n.convert(r, b, from, (from+to)/2); err != nil {
			return err
		}
		return n.convert(r, b, (from+to)/2, to)
	}
	return r.give(batch.New(n.schema, columns, to-from), nil)
}
