package bind

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/exec/rel"
	"github.com/javelin/javelin/planner/logical"
)

// tail holds DISTINCT, ORDER BY and LIMIT. Their expressions are items of the
// block; those that the select list lacks come after the ones that are shown.
type tail struct {
	distinct   bool
	distinctOn []int
	order      []orderKey
	limit      *ast.LimitModifier
}

type orderKey struct {
	item int
	ast.OrderByNode
}

func sortKey(e expr.Expr, node ast.OrderByNode) rel.SortKey {
	return rel.SortKey{Expr: e, Descending: node.Type == ast.OrderDescending, NullsFirst: node.NullOrder == ast.NullsFirst}
}

// sortKeys binds the ORDER BY of an aggregate or a window.
func (b *binder) sortKeys(nodes []ast.OrderByNode, c *clause) (keys []rel.SortKey, _ error) {
	for _, node := range nodes {
		e, err := b.value(node.Expression, c, nil)
		if err != nil {
			return nil, err
		}
		keys = append(keys, sortKey(e, node))
	}
	return keys, nil
}

func (b *binder) bindTail(q *block, modifiers []ast.ResultModifier) (t tail, _ error) {
	shown := len(q.items)
	for _, modifier := range modifiers {
		switch m := modifier.(type) {
		case *ast.DistinctModifier:
			t.distinct = true
			for _, node := range m.DistinctOnTargets {
				i, err := b.tailItem(q, node, shown, "DISTINCT ON")
				if err != nil {
					return t, err
				}
				t.distinctOn = append(t.distinctOn, i)
			}
		case *ast.OrderModifier:
			if t.limit != nil || t.order != nil {
				return t, b.unsupported(m, "a second ORDER BY, or one after LIMIT, without a sub-select")
			}
			for _, key := range m.Orders {
				if star, ok := key.Expression.(*ast.StarExpression); ok && star.Columns && star.Pos() < 0 { // ORDER BY ALL
					for i := range shown {
						t.order = append(t.order, orderKey{i, key})
					}
					continue
				}
				i, err := b.tailItem(q, key.Expression, shown, "ORDER BY")
				if err != nil {
					return t, err
				}
				t.order = append(t.order, orderKey{i, key})
			}
		case *ast.LimitModifier:
			if t.limit != nil {
				return t, b.unsupported(m, "a second LIMIT without a sub-select")
			}
			t.limit = m
		}
	}
	return t, nil
}

// tailItem returns the item that node names by position, name or expression, and adds one if there is none.
func (b *binder) tailItem(q *block, node ast.Expr, shown int, name string) (int, error) {
	if i, err := b.itemAt(node, shown, name); i >= 0 || err != nil {
		return i, err
	}
	switch n := node.(type) {
	case *ast.ConstantExpression, *ast.ParameterExpression:
		return 0, b.invalid(node, "%s %s has no effect; give a column's name or position", name, spell(node))
	case *ast.PositionalReferenceExpression:
		if n.Index <= uint64(shown) {
			return int(n.Index - 1), nil
		}
	}
	if word, ok := bareName(node); ok {
		for _, aliasedOnly := range []bool{true, false} {
			found, rival := bestMatch(word, shown, func(i int) (string, bool) { return q.items[i].name, !aliasedOnly || q.items[i].aliased() })
			if found >= 0 && (aliasedOnly || rival < 0) {
				return max(found, rival), nil
			}
		}
	}
	if i := q.itemWrittenAs(node); i >= 0 {
		return i, nil
	}
	e, err := b.value(node, &clause{name: name, scope: q.scope, block: q, aggregates: true, windows: true, unnest: true, afterGrouping: true}, nil)
	if err != nil {
		return 0, err
	}
	if i := q.indexOfItem(e); i >= 0 {
		return i, nil
	}
	q.items = append(q.items, item{name: spell(node), node: node, value: e})
	return len(q.items) - 1, nil
}

func (b *binder) applyTail(q *block, t tail, items []*item, shown int) (err error) {
	var early []*item
	if t.distinct && t.distinctOn == nil {
		early = slices.Clone(items[:shown])
	}
	for _, key := range t.order {
		if t.distinct || key.item < shown {
			early = append(early, items[key.item])
		}
	}
	for _, i := range t.distinctOn {
		early = append(early, items[i])
	}
	b.project(q, early...)
	keys := func() (keys []rel.SortKey) {
		for _, key := range t.order {
			keys = append(keys, sortKey(items[key.item].value, key.OrderByNode))
		}
		return keys
	}
	if t.distinct {
		if q.node, err = b.distinct(q.node, t, items, shown, keys()); err != nil {
			return err
		}
	}
	if len(t.order) > 0 {
		q.node = &logical.Sort{Input: q.node, Keys: keys()}
	}
	if t.limit != nil {
		q.node, err = b.limit(q.node, t.limit)
	}
	return err
}

// distinct groups the rows or, if other columns are needed too, keeps the first row of each group.
func (b *binder) distinct(input logical.Node, t tail, items []*item, shown int, order []rel.SortKey) (logical.Node, error) {
	var on []*expr.Column
	for i, it := range items {
		if t.distinctOn == nil && i < shown || slices.Contains(t.distinctOn, i) {
			on = append(on, it.value.(*expr.Column))
		}
	}
	grouped := logical.Distinct(input, logical.Unique(on))
	if t.distinctOn == nil && len(items) == shown {
		return grouped, nil
	}
	numbered, err := b.rowNumber(input, grouped.Groups, order)
	if err != nil {
		return nil, err
	}
	first, err := expr.Call("=", numbered.Cols[0], expr.Int(1))
	return logical.Where(numbered, first), err
}
