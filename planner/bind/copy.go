package bind

import (
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/javelin/javelin/planner/logical"
)

func (b *binder) copyFrom(s *ast.CopyStatement) (logical.Command, error) {
	info := s.Info
	switch {
	case !info.IsFrom:
		return nil, b.unsupported(nil, "javelin sql --format saves a result; COPY TO")
	case info.FilePathExpr != nil:
		return nil, b.invalid(info.FilePathExpr, "COPY takes the file's name as a plain string")
	}
	command := &logical.Copy{
		Table:   logical.TableName{Catalog: info.Catalog, Schema: info.Schema, Name: info.Table},
		Columns: info.Columns, Path: info.FilePath, Options: map[string]string{},
	}
	if info.FormatExplicit {
		command.Options["format"] = info.Format
	}
	for _, option := range info.Options {
		value, ok := copyOptionText(option)
		if !ok {
			return nil, b.invalid(option.Expr, "the option %s takes a string, a number, true or false", option.Name)
		}
		command.Options[strings.ToLower(option.Name)] = value
	}
	return command, nil
}

// copyOptionText spells a value as the command line does. A bare name means true.
func copyOptionText(option ast.GenericOption) (string, bool) {
	if option.Expr != nil {
		return "", false
	}
	if len(option.Values) == 0 {
		return "true", true
	}
	return joined(option.Values, ",", func(v ast.Value) string {
		switch v.Kind {
		case ast.ValueBool:
			return strconv.FormatBool(v.Bool)
		case ast.ValueInt64:
			return strconv.FormatInt(v.Int64, 10)
		}
		return v.Str
	}), true
}
