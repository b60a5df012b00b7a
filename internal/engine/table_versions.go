package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

var tableVersions = &report{
	name:        "table_versions",
	allVersions: true,
	columns: []arrow.Field{
		reportColumn("version", countType),
		reportColumn("timestamp", timeType),
		reportColumn("operation", textType),
		reportColumn("num_rows", countType),
		reportColumn("tags", arrow.ListOf(textType)),
	},
	rows: func(ctx context.Context, call reportCall, add addRow) error {
		table := call.snapshot.Table()
		tags, err := table.TagsByVersion(ctx)
		if err != nil {
			return err
		}
		for v, err := range table.Versions(ctx) {
			if v.Version > call.snapshot.Version() {
				break // committed since the statement began
			}
			if err != nil {
				return err
			}
			add(int64(v.Version), v.Timestamp, valueIf(v.Operation, v.Operation != ""), v.NumRows, listValue(tags[v.Version]))
		}
		return ctx.Err()
	},
}
