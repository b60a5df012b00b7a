package file

import (
	"slices"
	"strings"

	"github.com/javelin/javelin/lanceio/encoding"
	"github.com/javelin/javelin/lanceio/schema"
)

// ColumnInfo says how one column is stored.
type ColumnInfo struct {
	// Field belongs to the file's own schema, and has the name that it was written under.
	Field *schema.Field
	Pages int
	// Bytes is the size of the column's pages. The values of blobs lie outside them.
	Bytes int64
	// Encodings has each distinct encoding of its pages, spelled out for people.
	Encodings []string
}

// DescribeColumns describes the file's columns in their order, from the metadata alone.
func (r *Reader) DescribeColumns() ([]ColumnInfo, error) {
	described := make([]ColumnInfo, 0, len(r.meta.columns))
	for i, column := range r.meta.columns {
		if column.field == nil {
			return nil, r.blame(corrupt("column %d belongs to no field", i))
		}
		info := ColumnInfo{Field: column.field, Pages: len(column.pages)}
		for _, page := range column.pages {
			for _, buffer := range page.Buffers {
				info.Bytes += buffer.Len
			}
			var name string
			if r.meta.Version == V0_1 {
				name = strings.ToLower(column.field.Proto.Encoding.String())
			} else {
				name = encoding.Describe(page.Encoding)
			}
			if !slices.Contains(info.Encodings, name) {
				info.Encodings = append(info.Encodings, name)
			}
		}
		described = append(described, info)
	}
	return described, nil
}
