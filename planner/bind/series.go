package bind

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/planner/logical"
)

// series binds range, which stops before its end, and generate_series, which includes it.
// Constant integers are streamed; anything else unnests the list function of that name.
func (b *binder) series(name string, call *ast.FunctionExpression, outer *scope) (relation, error) {
	q := b.newBlock(relation{node: logical.OneRow()}, outer)
	var (
		args     []expr.Expr
		integers []int64
	)
	for _, arg := range call.Arguments {
		if arg.Name != "" {
			return relation{}, b.invalid(arg.Expr, "%s takes no named arguments", name)
		}
		e, err := b.value(arg.Expr, q.clause(name), arrow.PrimitiveTypes.Int64)
		if err != nil {
			return relation{}, err
		}
		args = append(args, e)
		if c, ok := expr.Fold(b.Frame, e).(*expr.Const); ok && arrow.IsInteger(c.Type().ID()) {
			if i, ok := c.Value().(int64); ok {
				integers = append(integers, i)
			}
		}
	}
	if n := len(args); n == len(integers) && n >= 1 && n <= 3 {
		if n == 1 {
			integers = []int64{0, integers[0]}
		}
		integers = append(integers, 1)
		if integers[2] == 0 {
			return relation{}, b.invalid(call, "the step of %s cannot be 0", name)
		}
		return b.source(logical.TableName{Name: name}, countingRelation(name, integers[0], integers[1], integers[2], name != "range")), nil
	}
	list, err := expr.Call(name, args...)
	if err != nil {
		return relation{}, err
	}
	entries := []entry{{table: &logical.TableName{Name: name}, name: name, col: b.addList(q, list, name)}}
	err = b.stack(q, &q.unnest)
	return relation{q.node, entries}, err
}

func countingRelation(name string, start, end, step int64, inclusive bool) *logical.Relation {
	schema := arrow.NewSchema([]arrow.Field{{Name: name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)
	within := func(i int64) bool { return i == end && inclusive || i != end && (i < end) == (step > 0) }
	return &logical.Relation{Schema: schema, Open: func(context.Context) (batch.Stream, error) {
		next, more := start, within(start)
		return batch.FromFunc(schema, func(ctx context.Context) (arrow.RecordBatch, error) {
			if err := ctx.Err(); err != nil {
				return nil, err
			} else if !more {
				return nil, io.EOF
			}
			numbers := array.NewInt64Builder(memory.DefaultAllocator)
			defer numbers.Release()
			for more && numbers.Len() < batch.MaxRows {
				numbers.Append(next)
				overflows := (next+step > next) != (step > 0)
				next += step
				more = !overflows && within(next)
			}
			column := numbers.NewArray()
			return batch.New(schema, []arrow.Array{column}, column.Len()), nil
		}, nil), nil
	}}
}
