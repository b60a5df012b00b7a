package file

import (
	"slices"

	"github.com/javelin/javelin/lanceio/encoding"
	"github.com/javelin/javelin/lanceio/schema"
)

// ColumnUsage is how one stored column is laid out.
type ColumnUsage struct {
	// Field is the field of the file's own schema that the column holds, if any.
	Field *schema.Field
	Pages int
	// Bytes counts the pages' buffers, and so not blobs that lie outside them.
	Bytes int64
	// Encodings has each distinct encoding of the pages, spelled for people.
	Encodings []string
}

// Usage describes each stored column, without reading anything.
func (m *Metadata) Usage() []ColumnUsage {
	usage := make([]ColumnUsage, len(m.columns))
	for id, column := range m.columnOf {
		if column < len(usage) {
			usage[column].Field = m.Schema.ByID(id)
		}
	}
	for i, column := range m.columns {
		u := &usage[i]
		u.Pages = len(column.pages)
		for _, page := range column.pages {
			for _, buffer := range page.Buffers {
				u.Bytes += buffer.Len
			}
			if summary := encoding.Summary(page.Encoding); !slices.Contains(u.Encodings, summary) {
				u.Encodings = append(u.Encodings, summary)
			}
		}
	}
	return usage
}
