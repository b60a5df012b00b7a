package rules

import (
	"slices"

	"github.com/javelin/javelin/exec/rel"
	"github.com/javelin/javelin/planner/logical"
)

// dropEmpty replaces a node that can have no rows, so that nothing is read for it.
func dropEmpty(n logical.Node) logical.Node {
	empty := false
	switch n := n.(type) {
	case *logical.Limit:
		empty = n.Count == 0 || logical.IsEmpty(n.Input)
	case *logical.Compute, *logical.Filter, *logical.Sort, *logical.Unnest, *logical.Window:
		empty = logical.IsEmpty(*n.Inputs()[0])
	case *logical.Aggregate:
		empty = len(n.Groups) > 0 && n.Sets == nil && logical.IsEmpty(n.Input)
	case *logical.SetOperation:
		empty = !slices.ContainsFunc(n.Arms, func(arm logical.Arm) bool { return !logical.IsEmpty(arm.Node) })
	case *logical.Join:
		left, right := logical.IsEmpty(n.Left), logical.IsEmpty(n.Right)
		switch n.Kind {
		case rel.InnerJoin, rel.SemiJoin:
			empty = left || right
		case rel.RightJoin:
			empty = right
		case rel.FullJoin:
			empty = left && right
		default:
			empty = left
		}
	}
	if empty {
		return logical.Empty(n)
	}
	return n
}
