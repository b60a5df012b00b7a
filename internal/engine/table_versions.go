package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/errs"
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
			if errs.Is(err, errs.Corrupt) || errs.Is(err, errs.Unsupported) {
				call.log.Warn("listing an unreadable version without its details", "error", err)
				add(int64(v.Version), nil, nil, nil, listValue(tags[v.Version]))
				continue
			}
			if err != nil {
				return err
			}
			add(int64(v.Version), v.Timestamp, valueIf(v.Operation, v.Operation != ""), v.NumRows, listValue(tags[v.Version]))
		}
		return ctx.Err()
	},
}
