package dataset

import (
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/file"
	"github.com/javelin/javelin/lanceio/schema"
)

// reservedNames are the columns that Lance adds to a scan.
var reservedNames = []string{"_rowid", "_rowaddr", "_rowoffset", "_row_created_at_version", "_row_last_updated_at_version"}

// checkColumns refuses a schema that Lance could not use.
func checkColumns(columns *schema.Schema) error {
	if len(columns.Fields) == 0 {
		return errs.New(errs.Invalid, "a table needs at least one column")
	}
	for _, field := range columns.Fields {
		if slices.Contains(reservedNames, field.Name) {
			return errs.New(errs.Invalid, "Lance reserves the column name %q; choose another", field.Name)
		}
		if field.Name == "" || strings.Contains(field.Name, ".") {
			return errs.New(errs.Invalid, "Lance allows no column name that is empty or holds a dot, as %.200q does; choose another", field.Name)
		}
	}
	return checkPrimaryKey(columns.Fields, true)
}

// checkPrimaryKey refuses a key with which Lance would not open the table.
func checkPrimaryKey(fields []*schema.Field, parentsFit bool) error {
	for _, field := range fields {
		fits := parentsFit && !field.Arrow.Nullable
		if schema.InPrimaryKey(field.Arrow) && (!fits || len(field.Children) > 0) {
			return errs.New(errs.Invalid, "%q is part of the primary key, so it must be NOT NULL, and neither a struct, a list nor inside a list", field.Path())
		}
		if err := checkPrimaryKey(field.Children, fits && field.Arrow.Type.ID() == arrow.STRUCT); err != nil {
			return err
		}
	}
	return nil
}

// checkStorable refuses columns that no row could ever be written to.
func checkStorable(columns *schema.Schema, version file.Version) error {
	_, err := file.NewWriter(io.Discard, columns, version)
	return err
}

// checkValues applies the rules for new values to a batch that follows before rows.
func checkValues(columns *schema.Schema, b arrow.RecordBatch, before int64, skip func(field int32) bool) error {
	if int(b.NumCols()) != len(columns.Fields) {
		return errs.New(errs.Invalid, "a batch has %d columns where the table has %d", b.NumCols(), len(columns.Fields))
	}
	for i, field := range columns.Fields {
		if skip != nil && skip(field.ID) {
			continue
		}
		values := b.Column(i)
		if !field.Arrow.Nullable && values.NullN() > 0 {
			row := 0
			for row < values.Len()-1 && values.IsValid(row) {
				row++
			}
			return errs.New(errs.Invalid, "column %q allows no NULL, but row %d (counting from 0) has one; nothing was written", field.Name, before+int64(row))
		}
		if row := firstNaN(values, 0, values.Len(), false); row >= 0 {
			return errs.New(errs.Invalid, "column %q has a NaN in the vector of row %d (counting from 0); nothing was written. Send NULL for a missing vector", field.Name, before+int64(row))
		}
	}
	return nil
}

// firstNaN returns the first of rows from to to with a NaN in a vector, or -1.
// What lies under a null does not count.
func firstNaN(values arrow.Array, from, to int, inVector bool) int {
	for from < to {
		row := suspectRow(values, from, to, inVector)
		if row < 0 || values.IsValid(row) {
			return row
		}
		from = row + 1
	}
	return -1
}

// suspectRow is firstNaN without regard to the nulls of values itself.
func suspectRow(values arrow.Array, from, to int, inVector bool) int {
	switch a := values.(type) {
	case array.ExtensionArray:
		return firstNaN(a.Storage(), from, to, inVector)
	case *array.Struct:
		found := -1
		for i := range a.NumField() {
			if row := firstNaN(a.Field(i), from, to, false); row >= 0 {
				found, to = row, row
			}
		}
		return found
	case array.ListLike:
		start, _ := a.ValueOffsets(from)
		_, end := a.ValueOffsets(to - 1)
		fixed, isVector := a.DataType().(*arrow.FixedSizeListType)
		items := a.ListValues()
		if halves, ok := items.(*array.FixedSizeBinary); ok && isVector && isBfloat16(fixed.ElemField()) {
			items = bfloat16s{halves}
		}
		item := firstNaN(items, int(start), int(end), isVector)
		if item < 0 {
			return -1
		}
		return from + sort.Search(to-from, func(i int) bool {
			_, end := a.ValueOffsets(from + i)
			return end > int64(item)
		})
	}
	if !inVector {
		return -1
	}
	at := -1
	switch a := values.(type) {
	case *array.Float32:
		at = indexNaN(a.Float32Values()[from:to])
	case *array.Float64:
		at = indexNaN(a.Float64Values()[from:to])
	case *array.Float16:
		at = slices.IndexFunc(a.Values()[from:to], float16.Num.IsNaN)
	case bfloat16s:
		for i := from; i < to; i++ {
			if v := a.Value(i); uint16(v[1]&0x7f)<<8|uint16(v[0]) > 0x7f80 {
				return i
			}
		}
	}
	if at < 0 {
		return -1
	}
	return from + at
}

type bfloat16s struct{ *array.FixedSizeBinary }

func isBfloat16(item arrow.Field) bool {
	name, _ := item.Metadata.GetValue("ARROW:extension:name")
	return name == "lance.bfloat16"
}

// indexNaN tests eight values at once: if one is NaN, so is their sum.
func indexNaN[T float32 | float64](values []T) int {
	isNaN := func(v T) bool { return v != v }
	i := 0
	for ; i+8 <= len(values); i += 8 {
		v := values[i : i+8 : i+8]
		if sum := ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + (v[6] + v[7])); isNaN(sum) && slices.ContainsFunc(v, isNaN) {
			break
		}
	}
	if at := slices.IndexFunc(values[i:], isNaN); at >= 0 {
		return i + at
	}
	return -1
}
