package expr_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/exec/expr/internal/funcs"
	"github.com/javelin/javelin/lanceio/errs"
)

// Whatever its arguments, a function yields a sound array of its type or an
// error that is the user's.
func TestNoCallEndsInAnInternalError(t *testing.T) {
	table := readTable(t, fixture(t))
	operands := []expr.Expr{
		expr.Null(nil), expr.Null(sqlType("INT[]")), expr.Text(""), expr.Text("day"), expr.Text("%"), expr.Text("{"),
		expr.Int(0), expr.Int(-1), expr.Int(2), expr.Int(math.MaxInt64), expr.Int(math.MinInt64),
		call("list_value"), call("list_value", expr.Null(nil)), expr.Constant([]float64{1, 2, 3}), call("row", expr.Int(1)),
	}
	constants := len(operands)
	for i, field := range table.Schema().Fields() {
		operands = append(operands, &expr.Column{Index: i, Name: field.Name, DataType: field.Type})
	}
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() expr.Expr { return operands[random.IntN([]int{constants, len(operands)}[random.IntN(2)])] }
	ran := 0
	for _, name := range funcs.Names() {
		for range 1000 {
			args := []expr.Expr{draw(), draw(), draw(), draw()}[:random.IntN(5)]
			sel := []int32{int32(random.IntN(20)), 20 + int32(random.IntN(20))}
			err := runCall(name, args, table, sel)
			if err == nil {
				ran++
			} else if errs.KindOf(err) == errs.Internal {
				t.Errorf("%s%v on rows %v: %v", name, args, sel, err)
			}
		}
	}
	if ran < 2000 {
		t.Errorf("only %d calls ran", ran)
	}
}

func runCall(name string, args []expr.Expr, in arrow.RecordBatch, sel []int32) (err error) {
	defer errs.Recover(&err)
	e, err := expr.Call(name, args...)
	if err != nil {
		return err
	}
	out, err := expr.Evaluate(nil, expr.Fold(nil, e), in, sel)
	if err != nil {
		return err
	}
	defer out.Release()
	if out.Len() != len(sel) || !arrow.TypeEqual(out.DataType(), e.Type()) {
		return errs.New(errs.Internal, "%d rows of %s for %s", out.Len(), out.DataType(), e)
	}
	return array.ValidateFull(out)
}
