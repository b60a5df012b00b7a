package logical

import (
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/exec/search"
)

// TextSearch gives the rows that match some words best, best first.
type TextSearch struct {
	Stored
	Searched []int32
	Options  search.TextOptions
	// Text is a string. It may read an enclosing query's row.
	Text expr.Expr
	// Vector, if not nil, makes the search hybrid. Of its Stored only the snapshot is set.
	Vector *VectorSearch
	Fusion search.Fusion
}

func (n *TextSearch) Exprs() []*expr.Expr {
	all := append(n.Stored.Exprs(), &n.Text)
	if n.Vector != nil {
		all = optional(all, &n.Vector.Query)
	}
	return all
}
