package bind

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/planner/logical"
)

// openSearched handles what all searches share: the arguments table, version and filter.
func (b *binder) openSearched(leaf *logical.Stored, args arguments) ([]entry, error) {
	node := args.get("table")
	text, err := b.nameArgument(node, "table")
	if err != nil {
		return nil, err
	}
	name, err := logical.ParseTableName(text)
	if err != nil {
		return nil, b.at(node, err)
	}
	var ref dataset.Ref
	if version := args.get("version"); version != nil {
		if ref, err = b.version(version); err != nil {
			return nil, err
		}
	}
	entries, err := b.open(leaf, name, ref)
	if err != nil {
		return nil, b.at(node, err)
	}
	if filter := args.get("filter"); filter != nil {
		err = b.prefilter(leaf, entries, filter)
	}
	return entries, err
}

// prefilter binds a condition that is given as a string.
func (b *binder) prefilter(leaf *logical.Stored, entries []entry, node ast.Expr) error {
	value, err := b.argument(node, arrow.BinaryTypes.String)
	sql, _ := value.(string)
	if err != nil || strings.TrimSpace(sql) == "" {
		return err
	}
	text, err := b.Parser.Expression(sql)
	if err == nil && len(text.Params) > 0 {
		err = errs.New(errs.Invalid, "a string cannot hold parameters; pass the whole filter as one")
	}
	if err == nil {
		statement := b.text
		b.text = text
		leaf.Filter, err = b.condition(text.Tree.(ast.Expr), &clause{name: "a search's filter", scope: &scope{entries: entries}})
		b.text = statement
	}
	if err != nil {
		return errs.At(errs.KindOf(err), b.offset(node), "in the filter: %w", err)
	}
	return nil
}

// searchedColumn resolves an argument that names a stored column, or a field
// inside one, and returns its field id and type.
func (b *binder) searchedColumn(leaf *logical.Stored, node ast.Expr) (int32, arrow.DataType, error) {
	name, err := b.nameArgument(node, "column")
	if err != nil {
		return 0, nil, err
	}
	return b.columnNamed(leaf, node, name)
}

func (b *binder) columnNamed(leaf *logical.Stored, node ast.Expr, name string) (int32, arrow.DataType, error) {
	fields, rest := leaf.Snapshot.Schema().Fields, name
	for {
		named := func(i int) (string, bool) { return fields[i].Name, true }
		if i, _ := bestMatch(rest, len(fields), named); i >= 0 {
			return fields[i].ID, fields[i].Arrow.Type, nil
		}
		parent, child, nested := strings.Cut(rest, ".")
		i, _ := bestMatch(parent, len(fields), named)
		if !nested || i < 0 || fields[i].Arrow.Type.ID() != arrow.STRUCT {
			break
		}
		fields, rest = fields[i].Children, child
	}
	var names []string
	for _, f := range fields {
		names = append(names, f.Name)
	}
	return 0, nil, b.invalid(node, "%s has no column %.200q%s", leaf.Table, name, errs.Suggest(rest, names))
}
