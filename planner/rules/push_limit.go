package rules

import (
	"math"

	"github.com/javelin/javelin/exec/rel"
	"github.com/javelin/javelin/planner/logical"
)

const noLimit = -1

// pushLimit tells the nodes that can stop early that at most rows of n's rows are wanted.
func pushLimit(n logical.Node, rows int64) {
	switch n := n.(type) {
	case *logical.Limit:
		if n.Count >= 0 && (rows == noLimit || n.Count < rows) {
			rows = n.Count
		}
		if rows == noLimit || rows > math.MaxInt64-n.Offset {
			pushLimit(n.Input, noLimit)
		} else {
			pushLimit(n.Input, rows+n.Offset)
		}
	case *logical.Compute:
		pushLimit(n.Input, rows)
	case *logical.Scan:
		n.Limit = max(rows, 0)
	case *logical.Sort:
		n.Limit = max(rows, 0)
		pushLimit(n.Input, noLimit)
	case *logical.SetOperation:
		if n.Kind != logical.UnionAll {
			rows = noLimit
		}
		for _, arm := range n.Arms {
			pushLimit(arm.Node, rows)
		}
	case *logical.Join:
		// These kinds give at least one row for each on the left.
		if n.Kind != rel.LeftJoin && n.Kind != rel.SingleJoin && n.Kind != rel.MarkJoin {
			rows = noLimit
		}
		pushLimit(n.Left, rows)
		pushLimit(n.Right, noLimit)
	default:
		for _, input := range n.Inputs() {
			pushLimit(*input, noLimit)
		}
	}
}
