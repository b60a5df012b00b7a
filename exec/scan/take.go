package scan

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/internal/widen"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/dataset"
)

// firstTakeRows bounds a take until the size of its rows has been seen.
const firstTakeRows = 32

// TakeSpec describes a Take.
type TakeSpec struct {
	// Table is the name shown by EXPLAIN.
	Table    string
	Snapshot *dataset.Snapshot
	// RowID is the input column that holds row ids, as uint64 without nulls.
	RowID int
	// Fields are fetched for each input row.
	Fields []int32
	// Output lists positions among the input's columns followed by Fields; nil is all.
	Output []int
}

type take struct {
	TakeSpec
	in            exec.Node
	taken, schema *arrow.Schema
}

// Take returns a node that adds columns of a table to each row of in, keeping their order.
func Take(in exec.Node, spec TakeSpec) (exec.Node, error) {
	taken, err := spec.Snapshot.Project(spec.Fields)
	if err != nil {
		return nil, err
	}
	all := append(in.Schema().Fields(), taken.Fields()...)
	if spec.Output == nil {
		for i := range all {
			spec.Output = append(spec.Output, i)
		}
	}
	fields := make([]arrow.Field, len(spec.Output))
	for i, c := range spec.Output {
		fields[i] = all[c]
	}
	return &take{spec, in, taken, arrow.NewSchema(fields, nil)}, nil
}

func (t *take) Schema() *arrow.Schema { return t.schema }
func (t *take) Children() []exec.Node { return []exec.Node{t.in} }
func (t *take) Parts() int            { return t.in.Parts() }

func (t *take) String() string {
	return fmt.Sprintf("Take %s columns=%s", t.Table, namesOf(t.taken.Fields()))
}

func (t *take) Open(ctx context.Context, env *exec.Env, part int) (batch.Stream, error) {
	in, err := env.Open(ctx, t.in, part)
	if err != nil {
		return nil, err
	}
	step := int64(firstTakeRows)
	if width, exact := widthOf(t.taken.Fields()); exact {
		step = widen.RowsOfWidth(width)
	}
	return widen.Stream(in, t.schema, step, t.extend), nil
}

func (t *take) extend(ctx context.Context, rows arrow.RecordBatch) (arrow.RecordBatch, error) {
	ids := make([]dataset.RowID, rows.NumRows())
	for i, id := range rows.Column(t.RowID).(*array.Uint64).Values() {
		ids[i] = dataset.RowID(id)
	}
	taken, err := t.Snapshot.Take(ctx, ids, t.Fields)
	if err != nil {
		return nil, err
	}
	defer taken.Release()
	columns := make([]arrow.Array, len(t.Output))
	for i, c := range t.Output {
		if c < int(rows.NumCols()) {
			columns[i] = rows.Column(c)
		} else {
			columns[i] = taken.Column(c - int(rows.NumCols()))
		}
	}
	return array.NewRecordBatch(t.schema, columns, rows.NumRows()), nil
}
