package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/index"
	"github.com/javelin/javelin/lanceio/schema"
)

var describeIndices = &report{
	name:    "describe_indices",
	options: []string{"column", "type"},
	columns: []arrow.Field{
		reportColumn("name", textType),
		reportColumn("index_type", textType),
		reportColumn("type_url", textType),
		reportColumn("fields", idsType),
		reportColumn("field_names", arrow.ListOf(textType)),
		reportColumn("included_columns", arrow.ListOf(textType)),
		reportColumn("num_rows_indexed", countType),
		reportColumn("total_size_bytes", countType),
		reportColumn("details", textType),
		reportColumn("segments", arrow.ListOf(arrow.StructOf(segmentColumns...))),
	},
	rows: func(ctx context.Context, call reportCall, add addRow) error {
		fields := call.snapshot.Schema()
		criteria := index.Criteria{Type: call.text["type"]}
		if column, given := call.text["column"]; given {
			field, err := fieldAt(fields, column)
			if err != nil {
				return err
			}
			criteria.Key = &field.ID
		}
		described, err := index.Describe(ctx, call.snapshot, criteria, call.log)
		for _, d := range described {
			segments := make([]any, len(d.Segments))
			for i, segment := range d.Segments {
				segments[i] = segmentValues(segment)
			}
			add(d.Name, d.Type, d.TypeURL, listValue(d.Keys), listValue(fields.Paths(d.Keys)), listValue(fields.Paths(d.Included)),
				d.Rows, valueIf(d.Size, d.SizeKnown), string(d.Details), segments)
		}
		return err
	},
}

// fieldAt finds a column by name, or a nested field by its dotted path.
func fieldAt(s *schema.Schema, path string) (*schema.Field, error) {
	if column := s.ByName(path); column != nil {
		return column, nil
	}
	byPath := map[string]*schema.Field{}
	var paths []string
	for _, field := range s.All() {
		byPath[field.Path()], paths = field, append(paths, field.Path())
	}
	match, err := matchName("column", path, paths)
	if err == nil && match == "" {
		err = errs.New(errs.Invalid, "there is no column %.300q%s", path, errs.Suggest(path, paths))
	}
	return byPath[match], err
}
