package rules

import (
	"slices"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/planner/logical"
)

// maxInlined bounds the size of a condition that grows by taking in the
// expressions that it reads, which nested sub-selects can double at each level.
const maxInlined = 256

// pusher moves conditions towards the scans. None passes a limit or enters a
// search, where it would change which rows are the first.
type pusher struct {
	frame *expr.Frame
}

// push returns n filtered by terms.
func (p pusher) push(n logical.Node, terms []expr.Expr) logical.Node {
	terms, possible := dropConstants(terms)
	if !possible {
		return logical.Empty(n)
	}
	switch n := n.(type) {
	case *logical.Filter:
		own := logical.Conjuncts(nil, n.Predicate)
		return p.push(n.Input, append(own, terms...))
	case *logical.Compute:
		return p.compute(n, terms)
	case *logical.Scan:
		pushed, kept := split(terms, func(e expr.Expr) bool { return !expr.Volatile(e) })
		n.Filter = logical.AllOf(append(logical.Conjuncts(nil, n.Filter), pushed...))
		return logical.Where(n, kept...)
	}
	return p.stop(n, terms)
}

// stop leaves terms above n, and starts afresh below it.
func (p pusher) stop(n logical.Node, terms []expr.Expr) logical.Node {
	for _, input := range n.Inputs() {
		*input = p.push(*input, nil)
	}
	return logical.Where(n, terms...)
}

func (p pusher) compute(n *logical.Compute, terms []expr.Expr) logical.Node {
	var pushed, kept []expr.Expr
	for _, term := range terms {
		inlined := logical.Substitute(term, n.Cols, n.Values)
		if expr.Volatile(inlined) || logical.Size(inlined) > max(maxInlined, logical.Size(term)) {
			kept = append(kept, term)
		} else {
			pushed = logical.Conjuncts(pushed, expr.Fold(p.frame, inlined))
		}
	}
	n.Input = p.push(n.Input, pushed)
	return logical.Where(n, kept...)
}

// dropConstants removes the terms that are always true, and reports whether any row can pass.
func dropConstants(terms []expr.Expr) (_ []expr.Expr, possible bool) {
	possible = true
	terms = slices.DeleteFunc(terms, func(e expr.Expr) bool {
		c, ok := e.(*expr.Const)
		if ok && c.Value() != true {
			possible = false
		}
		return ok
	})
	return terms, possible
}

func split(terms []expr.Expr, test func(expr.Expr) bool) (yes, no []expr.Expr) {
	for _, term := range terms {
		if test(term) {
			yes = append(yes, term)
		} else {
			no = append(no, term)
		}
	}
	return yes, no
}
