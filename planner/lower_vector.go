package planner

import (
	"github.com/javelin/javelin/exec/search"
	"github.com/javelin/javelin/planner/logical"
)

func (l *lowering) vectorSearch(n *logical.VectorSearch, need columns) (lowered, error) {
	spec := search.VectorSpec{
		Table: n.Table, Snapshot: n.Snapshot, Field: n.Field,
		Queries: n.Queries, Options: n.Options, Output: fieldsOf(&n.Stored, need),
	}
	spec.Filter, spec.FilterFields = l.storedFilter(&n.Stored)
	node, err := search.PlanVector(l.ctx, spec)
	return lowered{node, need}, err
}
