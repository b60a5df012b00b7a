package bind

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/javelin/javelin/planner/logical"
)

// query binds a SELECT or a set operation, which may read the columns of outer.
func (b *binder) query(node ast.QueryNode, outer *scope) (relation, error) {
	if err := spend(&b.queries, maxQueries, "SELECTs"); err != nil {
		return relation{}, err
	}
	outer = with(node.CTEMapRef(), outer)
	switch n := node.(type) {
	case *ast.SelectNode:
		return b.selectBlock(n, outer)
	case *ast.SetOperationNode:
		return b.setOperation(n, outer)
	}
	return relation{}, b.unsupported(node, "a statement other than SELECT inside a query")
}

func (b *binder) limit(input logical.Node, m *ast.LimitModifier) (logical.Node, error) {
	if m.LimitType == ast.LimitPercentage {
		return nil, b.unsupported(m, "LIMIT with a percentage")
	}
	count, err := b.rowCount(m.Limit, "LIMIT", -1)
	if err != nil {
		return nil, err
	}
	offset, err := b.rowCount(m.Offset, "OFFSET", 0)
	return &logical.Limit{Input: input, Count: count, Offset: offset}, err
}

// rowCount evaluates the number of a LIMIT or OFFSET, which may be absent or NULL.
func (b *binder) rowCount(node ast.Expr, clause string, absent int64) (int64, error) {
	if node == nil {
		return absent, nil
	}
	value, err := b.argument(node, arrow.PrimitiveTypes.Int64)
	if err != nil {
		return 0, about(clause, err)
	}
	count, ok := value.(int64)
	if !ok {
		return absent, nil
	}
	if count < 0 {
		return 0, b.invalid(node, "%s cannot be negative", clause)
	}
	return count, nil
}
