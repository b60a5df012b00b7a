package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

var fileMetadata = &report{
	name: "file_metadata",
	columns: []arrow.Field{
		reportColumn("path", textType),
		reportColumn("version", textType),
		reportColumn("num_rows", countType),
		reportColumn("num_columns", countType),
		reportColumn("num_data_bytes", countType),
		reportColumn("num_column_metadata_bytes", countType),
		reportColumn("num_global_buffer_bytes", countType),
		reportColumn("num_footer_bytes", countType),
		reportColumn("file_size_bytes", countType),
		reportColumn("fragment_id", countType),
	},
	rows: func(ctx context.Context, call reportCall, add addRow) error {
		for _, f := range call.snapshot.Fragments() {
			for _, stored := range f.Proto.Files {
				reader, err := call.snapshot.OpenDataFile(ctx, stored)
				if err != nil {
					return err
				}
				m := reader.Metadata()
				add(stored.Path, m.Version.String(), m.Rows, int64(m.Columns),
					m.DataBytes, m.ColumnMetadataBytes, m.GlobalBufferBytes, m.FooterBytes, m.Size, int64(f.ID))
			}
		}
		return nil
	},
}
