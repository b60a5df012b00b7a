package index

import (
	"slices"

	"github.com/javelin/javelin/lanceio/schema"
)

// declaration returns the covering fields of a segment that includes some columns:
// those, and then all that lies inside them. When Lance rewrites a list or a struct
// in place it names only the innermost fields, and it takes the fragment only
// from segments that declare one of those.
func declaration(table *schema.Schema, included []int32) []int32 {
	declared := slices.Clone(included)
	for i := 0; i < len(declared); i++ {
		if field := table.ByID(declared[i]); field != nil {
			for _, child := range field.Children {
				declared = append(declared, child.ID)
			}
		}
	}
	return declared
}

// outermost is the inverse of declaration.
func outermost(table *schema.Schema, declared []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(declared), func(id int32) bool {
		field := table.ByID(id)
		return field != nil && field.Parent != nil && slices.Contains(declared, field.Parent.ID)
	})
}

// Declares reports whether any change to a column's values costs the segment the changed rows.
func (s *Segment) Declares(field *schema.Field) bool {
	return slices.Contains(s.Proto.CoveringFields, field.ID) &&
		!slices.ContainsFunc(field.Children, func(child *schema.Field) bool { return !s.Declares(child) })
}

// Included returns the columns that any of the index's segments includes.
func (x *Index) Included() (fields []int32) {
	for _, segment := range x.Segments {
		for _, id := range segment.Included {
			if !slices.Contains(fields, id) {
				fields = append(fields, id)
			}
		}
	}
	return fields
}
