package rules

import (
	"slices"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/planner/logical"
)

// conjuncts splits a condition, which may be nil, into terms that must all be
// true. It finds the equalities that an OR hides, since a join can hash them.
func conjuncts(condition expr.Expr) (terms []expr.Expr) {
	for _, term := range logical.Conjuncts(nil, condition) {
		if expr.Op(term) != "or" || expr.Volatile(term) {
			terms = append(terms, term)
		} else if equal := nullSafeEqual(term.Args()); equal != nil {
			terms = append(terms, equal)
		} else {
			terms = append(terms, factor(term)...)
		}
	}
	return terms
}

// nullSafeEqual recognises a = b OR (a IS NULL AND b IS NULL), or returns nil.
func nullSafeEqual(branches []expr.Expr) expr.Expr {
	if len(branches) != 2 {
		return nil
	}
	for i, equal := range branches {
		nulls := logical.Conjuncts(nil, branches[1-i])
		if expr.Op(equal) != "=" || len(nulls) != 2 || expr.Op(nulls[0]) != "is_null" || expr.Op(nulls[1]) != "is_null" {
			continue
		}
		a, b := uncast(equal.Args()[0]), uncast(equal.Args()[1])
		x, y := uncast(nulls[0].Args()[0]), uncast(nulls[1].Args()[0])
		if expr.Equal(a, x) && expr.Equal(b, y) || expr.Equal(a, y) && expr.Equal(b, x) {
			return logical.Must(expr.Call("is_not_distinct_from", equal.Args()...))
		}
	}
	return nil
}

func uncast(e expr.Expr) expr.Expr {
	for expr.Op(e) == "cast" {
		e = e.Args()[0]
	}
	return e
}

// factor turns (a AND b) OR (a AND c) into a, and b OR c.
func factor(or expr.Expr) []expr.Expr {
	branches := make([][]expr.Expr, len(or.Args()))
	for i, branch := range or.Args() {
		branches[i] = logical.Conjuncts(nil, branch)
	}
	common, _ := split(branches[0], func(term expr.Expr) bool {
		return !slices.ContainsFunc(branches[1:], func(branch []expr.Expr) bool { return !contains(branch, term) })
	})
	if len(common) == 0 {
		return []expr.Expr{or}
	}
	rest := make([]expr.Expr, len(branches))
	for i, branch := range branches {
		_, own := split(branch, func(term expr.Expr) bool { return contains(common, term) })
		if len(own) == 0 {
			return common
		}
		rest[i] = logical.AllOf(own)
	}
	return append(common, logical.Must(expr.Or(rest...)))
}
