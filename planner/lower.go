package planner

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/exec/rel"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/planner/logical"
)

// lowering builds operators from a logical tree, which it does not change. Each
// node is asked for the columns that are needed of it, so that others are
// neither read nor computed.
type lowering struct {
	ctx   context.Context
	frame *expr.Frame
}

// columns is a list of logical columns.
type columns = []*expr.Column

// lowered is an operator, and the logical column at each position of its batches.
type lowered struct {
	node   exec.Node
	layout columns
}

// lower builds n. The result has at least the needed columns, in any order.
func (l *lowering) lower(n logical.Node, need columns) (lowered, error) {
	switch n := n.(type) {
	case *logical.Compute:
		return l.compute(n, need)
	case *logical.Filter:
		return l.filter(n, need)
	case *logical.Limit:
		return l.limit(n, need)
	case *logical.Scan:
		return l.scan(n, need)
	case *logical.Source:
		return lowered{rel.Source(n.Name, n.Relation.Schema, n.Relation.Open), n.Cols}, nil
	case *logical.Values:
		return l.values(n, need)
	case *logical.VectorSearch:
		return l.vectorSearch(n, need)
	}
	return lowered{}, errs.New(errs.Internal, "no operator for %T", n)
}

// exactly builds n with just the given columns, in order. They may repeat.
func (l *lowering) exactly(n logical.Node, want columns) (lowered, error) {
	var distinct columns
	for _, c := range want {
		if !logical.Has(distinct, c) {
			distinct = append(distinct, c)
		}
	}
	in, err := l.lower(n, distinct)
	if err != nil || slices.Equal(in.layout, want) {
		return in, err
	}
	return l.project(in, want, nil), nil
}

func (l *lowering) query(q *logical.Query) (exec.Node, error) {
	out, err := l.exactly(q.Root, q.Output)
	if err != nil {
		return nil, err
	}
	if out.node.Schema().Equal(q.Schema) && !out.node.Schema().HasMetadata() {
		return out.node, nil
	}
	return &labelled{out.node, q.Schema}, nil
}

// place turns the column ids of e, which may be nil, into positions in layout.
func (l *lowering) place(e expr.Expr, layout columns) expr.Expr {
	if e == nil {
		return nil
	}
	return expr.Transform(e, func(e expr.Expr) expr.Expr {
		c, ok := e.(*expr.Column)
		if !ok {
			return e
		}
		position := logical.IndexOf(layout, c)
		if position < 0 {
			panic("column " + c.Name + " is not in its operator's input")
		}
		return &expr.Column{Index: position, Name: c.Name, DataType: c.DataType}
	})
}

// reads returns need and the columns that the expressions read besides.
func (l *lowering) reads(need columns, exprs ...expr.Expr) columns {
	return logical.Reads(need, exprs...)
}

// project gives the wanted columns, each from the input or else from computed.
func (l *lowering) project(in lowered, want columns, computed *logical.Compute) lowered {
	exprs, names := make([]expr.Expr, len(want)), make([]string, len(want))
	for i, c := range want {
		var e expr.Expr = c
		if computed != nil && logical.Has(computed.Cols, c) {
			e = computed.Values[logical.IndexOf(computed.Cols, c)]
		}
		exprs[i], names[i] = l.place(e, in.layout), c.Name
	}
	return lowered{rel.Project(in.node, exprs, names), want}
}

func (l *lowering) compute(n *logical.Compute, need columns) (lowered, error) {
	var (
		passed columns
		used   []expr.Expr
	)
	for _, c := range need {
		if i := logical.IndexOf(n.Cols, c); i >= 0 {
			used = append(used, n.Values[i])
		} else {
			passed = append(passed, c)
		}
	}
	in, err := l.lower(n.Input, l.reads(passed, used...))
	if err != nil || len(used) == 0 {
		return in, err
	}
	return l.project(in, need, n), nil
}

func (l *lowering) filter(n *logical.Filter, need columns) (lowered, error) {
	in, err := l.lower(n.Input, l.reads(need, n.Predicate))
	if err != nil {
		return in, err
	}
	return lowered{rel.Filter(in.node, l.place(n.Predicate, in.layout)), in.layout}, nil
}

func (l *lowering) limit(n *logical.Limit, need columns) (lowered, error) {
	in, err := l.lower(n.Input, need)
	if err != nil {
		return in, err
	}
	return lowered{rel.Limit(in.node, n.Count, n.Offset), in.layout}, nil
}

func (l *lowering) values(n *logical.Values, need columns) (lowered, error) {
	fields, rows := make([]arrow.Field, len(need)), make([][]expr.Expr, len(n.Rows))
	for i, c := range need {
		fields[i] = arrow.Field{Name: c.Name, Type: c.DataType, Nullable: true}
		position := logical.IndexOf(n.Cols, c)
		for r, row := range n.Rows {
			rows[r] = append(rows[r], l.place(row[position], nil))
		}
	}
	return lowered{rel.Values(arrow.NewSchema(fields, nil), rows), need}, nil
}

// labelled gives an operator's batches the names, nullability and metadata that
// the statement was described with. It has no line of its own in EXPLAIN.
type labelled struct {
	exec.Node
	schema *arrow.Schema
}

func (n *labelled) Schema() *arrow.Schema { return n.schema }

func (n *labelled) Open(ctx context.Context, env *exec.Env, part int) (batch.Stream, error) {
	in, err := env.Open(ctx, n.Node, part)
	if err != nil {
		return nil, err
	}
	return batch.Map(in, n.schema, func(_ context.Context, b arrow.RecordBatch) (arrow.RecordBatch, error) {
		return array.NewRecordBatch(n.schema, b.Columns(), b.NumRows()), nil
	}), nil
}
