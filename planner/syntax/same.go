package syntax

import (
	"reflect"

	"github.com/sqlc-dev/darkwing/ast"
)

// Same reports whether two expressions are written alike, apart from their own aliases.
func Same(a, b ast.Expr) bool {
	return a != nil && b != nil && same(reflect.ValueOf(a), reflect.ValueOf(b), true)
}

// same compares trees without their positions. own holds until it enters a child of the root.
func same(a, b reflect.Value, own bool) bool {
	if a.Type() != b.Type() {
		return false
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		if a.IsNil() || b.IsNil() {
			return a.IsNil() == b.IsNil()
		}
		return same(a.Elem(), b.Elem(), own)
	case reflect.Slice:
		for i := 0; a.Len() == b.Len() && i < a.Len(); i++ {
			if !same(a.Index(i), b.Index(i), false) {
				return false
			}
		}
		return a.Len() == b.Len()
	case reflect.Struct:
		for i := range a.NumField() {
			field := a.Type().Field(i)
			ignored := field.Name == "Span" || own && field.Name == "Alias"
			if !ignored && !same(a.Field(i), b.Field(i), own && field.Anonymous) {
				return false
			}
		}
		return true
	}
	return a.Equal(b)
}
