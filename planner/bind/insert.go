package bind

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/schema"
	"github.com/javelin/javelin/planner/logical"
	"github.com/javelin/javelin/planner/syntax"
)

func (b *binder) insert(s *ast.InsertStatement) (Result, error) {
	switch {
	case s.OnConflict != nil:
		return Result{}, b.unsupported(s.OnConflict, "a Lance table enforces no key, so write an upsert as MERGE INTO; ON CONFLICT")
	case len(s.Returning) > 0:
		return Result{}, b.unsupported(s.Returning[0], "RETURNING")
	case s.DefaultValues:
		return Result{}, b.unsupported(nil, "DEFAULT VALUES")
	}
	snapshot, err := b.Catalog.Table(b.ctx, logical.TableName{Catalog: s.Catalog, Schema: s.Schema, Name: s.Table}, dataset.Ref{})
	if err != nil {
		return Result{}, err
	}
	rows, err := b.insertedRows(s, snapshot.Schema())
	if err != nil {
		return Result{}, err
	}
	return Result{Command: &logical.Insert{Snapshot: snapshot}, Query: rows.asQuery()}, nil
}

// insertedRows binds the source of INSERT, with the names and types of the table.
func (b *binder) insertedRows(s *ast.InsertStatement, table *schema.Schema) (relation, error) {
	outer := with(&s.CTEs, &scope{})
	columnsFor := func(sourceNames []string) ([]*schema.Field, error) {
		if s.ColumnOrder == ast.InsertByName {
			return columnsNamed(table, sourceNames)
		}
		return columnsOrAll(table, s.Columns)
	}
	var (
		source relation
		err    error
	)
	if rows, names, isValues := literalRows(s.Query.Node); len(rows) > 0 && (isValues || b.hasPlaceholder(s.Query)) {
		var columns []*schema.Field
		if columns, err = columnsFor(names); err == nil {
			source, err = b.insertedValues(rows, columns, outer)
		}
	} else {
		source, err = b.query(s.Query.Node, outer)
	}
	if err != nil {
		return relation{}, err
	}
	q, entries := b.newBlock(source, outer), slices.Clone(visible(source.entries))
	columns, err := columnsFor(namesOf(entries))
	if err == nil {
		err = checkValueCount(columns, len(entries))
	}
	for i := 0; i < len(columns) && err == nil; i++ {
		var value expr.Expr
		if value, err = convert(entries[i].col, columns[i]); err == nil {
			entries[i] = entry{name: columns[i].Name}
			entries[i].col, err = b.computed(q, value, columns[i].Name)
		}
	}
	return relation{q.node, entries}, err
}

// insertedValues casts each value straight to its column, not first to a type common to its rows.
func (b *binder) insertedValues(rows [][]ast.Expr, columns []*schema.Field, outer *scope) (relation, error) {
	names, types := make([]string, len(columns)), make([]arrow.DataType, len(columns))
	for i, column := range columns {
		names[i], types[i] = column.Name, stagingType(column)
	}
	if run, ok := b.text.Lifted(rows[0][0]); len(rows) == 1 && !(ok && run.Kind == syntax.Rows) {
		if err := checkValueCount(columns, len(rows[0])); err != nil {
			return relation{}, b.at(rows[0][0], err)
		}
		return b.oneRow(names, outer, func(i int, c *clause) (expr.Expr, error) { return b.assigned(rows[0][i], c, columns[i]) })
	}
	return b.values(&ast.ExpressionListRef{Values: rows}, outer, types)
}
