package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

var tableFiles = &report{
	name: "table_files",
	columns: []arrow.Field{
		reportColumn("fragment_id", countType),
		reportColumn("path", textType),
		reportColumn("fields", idsType),
		reportColumn("physical_rows", countType),
		reportColumn("deleted_rows", countType),
		reportColumn("size_bytes", countType),
	},
	rows: func(ctx context.Context, call reportCall, add addRow) error {
		for _, f := range call.snapshot.Fragments() {
			for _, stored := range f.Proto.Files {
				size, err := call.snapshot.DataFileSize(ctx, stored)
				if err != nil {
					return err
				}
				add(int64(f.ID), stored.Path, listValue(stored.Fields), f.PhysicalRows, f.DeletedRows, size)
			}
		}
		return nil
	},
}
