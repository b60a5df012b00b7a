package rules

import (
	"math"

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
	default:
		for _, input := range n.Inputs() {
			pushLimit(*input, noLimit)
		}
	}
}
