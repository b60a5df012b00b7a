package planner

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/exec/rel"
	"github.com/javelin/javelin/planner/logical"
)

func (l *lowering) join(n *logical.Join, need columns) (lowered, error) {
	leftCols := n.Left.Columns()
	if (n.Kind == rel.MarkJoin || n.Kind == rel.SingleJoin) && len(without(need, leftCols)) == 0 {
		return l.lower(n.Left, need)
	}
	read := l.reads(need, n.On, n.Test)
	leftNeed, rightNeed := among(read, leftCols), among(read, n.Right.Columns())
	if n.Lateral {
		return l.lateral(n, need, leftNeed, rightNeed)
	}
	left, err := l.only(n.Left, leftNeed)
	if err != nil {
		return left, err
	}
	right, err := l.only(n.Right, rightNeed)
	if err != nil {
		return right, err
	}
	both := slices.Concat(left.layout, right.layout)
	spec := rel.JoinSpec{Kind: n.Kind, Left: left.node, Right: right.node, Test: l.place(n.Test, both), Output: joinOutput(n, need, left.layout, both)}
	var residual []expr.Expr
	for _, term := range logical.Conjuncts(nil, n.On) {
		leftKey, rightKey := keysOf(term, left.layout, right.layout)
		if leftKey == nil {
			residual = append(residual, term)
			continue
		}
		spec.LeftKeys = append(spec.LeftKeys, l.place(leftKey, left.layout))
		spec.RightKeys = append(spec.RightKeys, l.place(rightKey, right.layout))
		spec.NullSafe = append(spec.NullSafe, expr.Op(term) != "=")
	}
	spec.Residual = l.place(logical.AllOf(residual), both)
	if err := l.seek(&spec); err != nil {
		return lowered{}, err
	}
	node, err := rel.Join(spec)
	return lowered{node, need}, err
}

func joinOutput(n *logical.Join, need, left, both columns) []int {
	if n.Kind == rel.MarkJoin {
		return positions(need, append(slices.Clip(left), n.Mark))
	}
	return positions(need, both)
}

// keysOf returns the sides of an equality between the inputs, or nils.
func keysOf(term expr.Expr, left, right columns) (leftKey, rightKey expr.Expr) {
	if !logical.IsEquality(term) || expr.Volatile(term) {
		return nil, nil
	}
	a, b := term.Args()[0], term.Args()[1]
	if logical.ReadsAny(a, right) {
		a, b = b, a
	}
	if logical.ReadsAny(a, right) || logical.ReadsAny(b, left) || !logical.ReadsAny(a, left) || !logical.ReadsAny(b, right) {
		return nil, nil
	}
	return a, b
}

// lateral lowers the right side again for each left row, with that row's values as constants.
func (l *lowering) lateral(n *logical.Join, need, leftNeed, rightNeed columns) (lowered, error) {
	passed := logical.Uses(n.Right, n.Left.Columns())
	left, err := l.only(n.Left, logical.Unique(slices.Concat(leftNeed, passed)))
	if err != nil {
		return left, err
	}
	planRight := func(ctx context.Context, valueOf func(*expr.Column) (expr.Expr, error)) (_ exec.Node, err error) {
		inner := *l
		inner.ctx, inner.outer = ctx, make(map[int]expr.Expr, len(l.outer)+len(passed))
		maps.Copy(inner.outer, l.outer)
		for _, c := range passed {
			if inner.outer[c.Index], err = valueOf(c); err != nil {
				return nil, err
			}
		}
		right, err := inner.exactly(n.Right, rightNeed)
		return right.node, err
	}
	shown, err := planRight(l.ctx, func(c *expr.Column) (expr.Expr, error) { return &placeholder{c}, nil })
	if err != nil {
		return lowered{}, err
	}
	both := slices.Concat(left.layout, rightNeed)
	node, err := rel.Apply(rel.ApplySpec{
		Kind: n.Kind, Left: left.node, Right: shown,
		Residual: l.place(n.On, both), Test: l.place(n.Test, both), Output: joinOutput(n, need, left.layout, both),
		Plan: func(ctx context.Context, rows arrow.RecordBatch, row int) (exec.Node, error) {
			return planRight(ctx, func(c *expr.Column) (expr.Expr, error) {
				value, err := expr.ConstAt(rows.Column(logical.IndexOf(left.layout, c)), row)
				if err != nil {
					return nil, err
				}
				return expr.Cast(value, c.DataType)
			})
		},
	})
	return lowered{node, need}, err
}

// placeholder stands for a column of the left row in the plan that EXPLAIN shows, which is never run.
type placeholder struct{ *expr.Column }

func (p *placeholder) String() string { return "outer." + p.Name }

func hasPlaceholder(e expr.Expr) bool {
	_, ok := e.(*placeholder)
	return ok || slices.ContainsFunc(e.Args(), hasPlaceholder)
}
