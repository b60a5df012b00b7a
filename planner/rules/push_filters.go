package rules

import (
	"slices"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/planner/logical"
)

// maxInlined bounds the size of a condition that grows by taking in the
// expressions that it reads, which nested sub-selects can double at each level.
const maxInlined = 256

// push returns n filtered by terms, each as near to the scans as it can go. None
// passes a limit or enters a search, where it would change which rows are the first.
func (env Env) push(n logical.Node, terms []expr.Expr) logical.Node {
	terms, possible := dropConstants(terms)
	if !possible {
		return logical.Empty(n)
	}
	// A volatile term stays where it is, since it must be drawn once for each row.
	if volatile, steady := split(terms, expr.Volatile); len(volatile) > 0 {
		return logical.Where(env.push(n, steady), volatile...)
	}
	var pushed []expr.Expr
	switch n := n.(type) {
	case *logical.Filter:
		return env.push(n.Input, append(conjuncts(n.Predicate), terms...))
	case *logical.Join:
		return env.pushIntoJoin(n, terms)
	case *logical.Scan:
		n.Filter = logical.AllOf(append(logical.Conjuncts(nil, n.Filter), terms...))
		return n
	case *logical.SetOperation:
		for i, arm := range n.Arms {
			renamed := make([]expr.Expr, len(terms))
			for t, term := range terms {
				renamed[t] = logical.Substitute(term, n.Cols, arm.Cols)
			}
			n.Arms[i].Node = env.push(arm.Node, renamed)
		}
		return n
	case *logical.Compute:
		pushed, terms = env.inline(terms, n.Cols, n.Values)
	case *logical.Sort:
		pushed, terms = terms, nil
	case *logical.Unnest:
		terms, pushed = split(terms, func(e expr.Expr) bool { return logical.ReadsAny(e, n.Cols) })
	case *logical.Window:
		pushed, terms = split(terms, func(e expr.Expr) bool { return keepsPartitionsWhole(e, n.Partition) })
	case *logical.Aggregate:
		if len(n.Groups) > 0 && n.Sets == nil {
			late, early := split(terms, func(e expr.Expr) bool { return logical.ReadsAny(e, n.CallCols) })
			pushed, terms = env.inline(early, n.GroupCols, n.Groups)
			terms = append(terms, late...)
		}
	}
	for _, input := range n.Inputs() {
		*input = env.push(*input, pushed)
	}
	return logical.Where(n, terms...)
}

// inline rewrites terms to read values in place of their columns, where that is safe and small.
func (env Env) inline(terms []expr.Expr, columns []*expr.Column, values []expr.Expr) (inlined, kept []expr.Expr) {
	for _, term := range terms {
		if e := logical.Substitute(term, columns, values); e == term {
			inlined = append(inlined, term)
		} else if logical.Larger(e, maxInlined) || expr.Volatile(e) {
			kept = append(kept, term)
		} else {
			inlined = append(inlined, conjuncts(expr.Fold(env.Frame, e))...)
		}
	}
	return inlined, kept
}

func keepsPartitionsWhole(term expr.Expr, partition []expr.Expr) bool {
	return !slices.ContainsFunc(logical.Reads(nil, term), func(c *expr.Column) bool { return !contains(partition, c) })
}

// dropConstants removes the terms that are always true, and reports whether any row can pass.
func dropConstants(terms []expr.Expr) (rest []expr.Expr, possible bool) {
	for _, term := range terms {
		if c, ok := term.(*expr.Const); !ok {
			rest = append(rest, term)
		} else if c.Value() != true {
			return nil, false
		}
	}
	return rest, true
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

func contains(list []expr.Expr, e expr.Expr) bool {
	return slices.ContainsFunc(list, func(other expr.Expr) bool { return expr.Equal(other, e) })
}
