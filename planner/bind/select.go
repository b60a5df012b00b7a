package bind

import (
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/javelin/javelin/planner/logical"
)

// block is one SELECT while it is being bound.
type block struct {
	scope *scope
	items []item
}

func (b *binder) selectBlock(n *ast.SelectNode, outer *scope) (relation, error) {
	switch {
	case n.Sample != nil:
		return relation{}, b.unsupported(n, "USING SAMPLE")
	case len(n.GroupSets) > 0 || n.AggregateHandling == ast.ForceAggregates || n.Having != nil:
		return relation{}, b.unsupported(n, "GROUP BY or HAVING")
	case n.Qualify != nil:
		return relation{}, b.unsupported(n.Qualify, "QUALIFY")
	}
	from, err := b.from(n.FromTable, outer)
	if err != nil {
		return relation{}, err
	}
	node, q := from.node, &block{scope: &scope{parent: outer, entries: from.entries}}
	if err := b.expand(q, n.SelectList); err != nil {
		return relation{}, err
	}
	if n.Where != nil {
		where, err := b.condition(n.Where, &clause{name: "WHERE", scope: q.scope, block: q})
		if err != nil {
			return relation{}, err
		}
		node = logical.Where(node, where)
	}
	list := &clause{name: "the select list", scope: q.scope, block: q}
	entries, compute := make([]entry, len(q.items)), &logical.Compute{Input: node}
	for i := range q.items {
		it := &q.items[i]
		if err := b.bindItem(it, list); err != nil {
			return relation{}, err
		}
		entries[i] = entry{name: it.name, col: b.columnFor(compute, it.value, it.name), field: it.field}
	}
	if len(compute.Cols) > 0 {
		node = compute
	}
	for _, modifier := range n.Modifiers {
		m, ok := modifier.(*ast.LimitModifier)
		if !ok {
			return relation{}, b.unsupported(modifier, "DISTINCT or ORDER BY")
		}
		if node, err = b.limit(node, m); err != nil {
			return relation{}, err
		}
	}
	return relation{node, entries}, nil
}
