// Package rules rewrites a logical tree into one that gives the same rows for
// less work. Each rule has its own file.
package rules

import (
	"context"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/planner/logical"
)

// Apply runs every rule on q, in place.
func Apply(ctx context.Context, q *logical.Query, ids *logical.IDs, frame *expr.Frame) error {
	fold(q.Root, frame)
	q.Root = pusher{frame}.push(q.Root, nil)
	q.Root = bottomUp(q.Root, dropEmpty)
	pushLimit(q.Root, noLimit)
	return nil
}

// bottomUp replaces each node by what rule makes of it, inputs first.
func bottomUp(n logical.Node, rule func(logical.Node) logical.Node) logical.Node {
	for _, input := range n.Inputs() {
		*input = bottomUp(*input, rule)
	}
	return rule(n)
}

// fold works out the constant parts of every expression.
func fold(n logical.Node, frame *expr.Frame) {
	for _, e := range n.Exprs() {
		*e = expr.Fold(frame, *e)
	}
	for _, input := range n.Inputs() {
		fold(*input, frame)
	}
}
