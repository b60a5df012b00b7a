package rel

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
)

// Project computes one named column for each expression.
func Project(in exec.Node, exprs []expr.Expr, names []string) exec.Node {
	fields := fieldsOf(in.Schema(), exprs)
	for i := range fields {
		fields[i].Name = names[i]
	}
	return &project{shape{arrow.NewSchema(fields, nil), []exec.Node{in}, in.Parts()}, exprs}
}

// fieldsOf keeps the field of a bare column, with its metadata.
func fieldsOf(in *arrow.Schema, exprs []expr.Expr) []arrow.Field {
	fields := make([]arrow.Field, len(exprs))
	for i, e := range exprs {
		if column, ok := e.(*expr.Column); ok {
			fields[i] = in.Field(column.Index)
		} else {
			fields[i] = arrow.Field{Name: e.String(), Type: e.Type(), Nullable: true}
		}
	}
	return fields
}

type project struct {
	shape
	exprs []expr.Expr
}

func (p *project) String() string {
	items := make([]string, len(p.exprs))
	for i, e := range p.exprs {
		if items[i] = e.String(); items[i] != p.schema.Field(i).Name {
			items[i] += " AS " + p.schema.Field(i).Name
		}
	}
	return "Project [" + strings.Join(items, ", ") + "]"
}

func (p *project) Open(ctx context.Context, env *exec.Env, part int) (batch.Stream, error) {
	in, err := env.Open(ctx, p.children[0], part)
	if err != nil {
		return nil, err
	}
	return projectStream(env.Frame(), in, p.schema, p.exprs), nil
}

func projectStream(frame *expr.Frame, in batch.Stream, schema *arrow.Schema, exprs []expr.Expr) batch.Stream {
	return batch.Map(in, schema, func(_ context.Context, b arrow.RecordBatch) (arrow.RecordBatch, error) {
		columns, err := evaluate(frame, exprs, b)
		if err != nil {
			return nil, err
		}
		return batch.New(schema, columns, int(b.NumRows())), nil
	})
}

// evaluate returns a column for each expression, for the caller to release.
func evaluate(frame *expr.Frame, exprs []expr.Expr, b arrow.RecordBatch) ([]arrow.Array, error) {
	columns := make([]arrow.Array, len(exprs))
	for i, e := range exprs {
		var err error
		if columns[i], err = expr.Evaluate(frame, e, b, nil); err != nil {
			batch.Release(columns[:i])
			return nil, err
		}
	}
	return columns, nil
}

// Filter keeps the rows for which predicate is true.
func Filter(in exec.Node, predicate expr.Expr) exec.Node {
	return &filter{shape{in.Schema(), []exec.Node{in}, in.Parts()}, predicate}
}

type filter struct {
	shape
	predicate expr.Expr
}

func (f *filter) String() string { return "Filter " + f.predicate.String() }

func (f *filter) Open(ctx context.Context, env *exec.Env, part int) (batch.Stream, error) {
	in, err := env.Open(ctx, f.children[0], part)
	if err != nil {
		return nil, err
	}
	frame := env.Frame()
	return batch.Map(in, f.schema, func(_ context.Context, b arrow.RecordBatch) (arrow.RecordBatch, error) {
		sel, err := expr.Select(frame, f.predicate, b, nil)
		if err != nil || len(sel) == 0 {
			return nil, err
		}
		return batch.Filter(b, sel)
	}), nil
}

// Values returns a leaf whose rows are expressions that use no column.
func Values(schema *arrow.Schema, rows [][]expr.Expr) exec.Node {
	return &values{shape{schema, nil, 1}, rows}
}

type values struct {
	shape
	rows [][]expr.Expr
}

func (v *values) String() string { return fmt.Sprintf("Values rows=%d", len(v.rows)) }

func (v *values) Open(_ context.Context, env *exec.Env, _ int) (batch.Stream, error) {
	frame, one := env.Frame(), batch.New(arrow.NewSchema(nil, nil), nil, 1)
	var rows []arrow.RecordBatch
	defer func() { batch.Release(rows) }()
	for _, row := range v.rows {
		columns, err := evaluate(frame, row, one)
		if err != nil {
			return nil, err
		}
		rows = append(rows, batch.New(v.schema, columns, 1))
	}
	return batch.Rechunk(batch.FromBatches(v.schema, rows...), batch.MaxRows, batch.TargetBytes), nil
}
