package rules

import "github.com/javelin/javelin/planner/logical"

// dropEmpty replaces a node that can have no rows, so that nothing is read for it.
func dropEmpty(n logical.Node) logical.Node {
	empty := false
	switch n := n.(type) {
	case *logical.Limit:
		empty = n.Count == 0 || logical.IsEmpty(n.Input)
	case *logical.Compute, *logical.Filter:
		empty = logical.IsEmpty(*n.Inputs()[0])
	}
	if empty {
		return logical.Empty(n)
	}
	return n
}
