package planner

import (
	"context"
	"maps"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/rel"
	"github.com/javelin/javelin/planner/logical"
)

func (l *lowering) setOperation(n *logical.SetOperation, need columns) (_ lowered, err error) {
	if n.Kind != logical.UnionAll {
		need = n.Cols
	}
	arms := make([]exec.Node, len(n.Arms))
	for i, arm := range n.Arms {
		own := make(columns, len(need))
		for c, position := range positions(need, n.Cols) {
			own[c] = arm.Cols[position]
		}
		in, err := l.exactly(arm.Node, own)
		if err != nil {
			return in, err
		}
		arms[i] = in.node
	}
	if n.Kind == logical.UnionAll {
		return lowered{rel.UnionAll(arms...), need}, nil
	}
	combine, node := rel.Intersect, arms[0]
	if n.Kind == logical.Except {
		combine = rel.Except
	}
	for i := 1; i < len(arms) && err == nil; i++ {
		node, err = combine(node, arms[i], n.All)
	}
	return lowered{node, need}, err
}

func (l *lowering) recursive(n *logical.Recursive) (lowered, error) {
	base, err := l.exactly(n.Base.Node, n.Base.Cols)
	if err != nil {
		return base, err
	}
	node, err := rel.Recursive(l.ctx, base.node, n.All, func(ctx context.Context, lastAdded exec.Node) (exec.Node, error) {
		inner := *l
		inner.ctx, inner.lastAdded = ctx, map[*logical.Recursive]exec.Node{}
		maps.Copy(inner.lastAdded, l.lastAdded)
		inner.lastAdded[n] = lastAdded
		step, err := inner.exactly(n.Step.Node, n.Step.Cols)
		return step.node, err
	})
	return lowered{node, n.Cols}, err
}
