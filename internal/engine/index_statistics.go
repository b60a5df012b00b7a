package engine

import (
	"context"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/index"
)

var indexStatistics = &report{
	name:     "index_statistics",
	required: []string{"name"},
	columns: []arrow.Field{
		reportColumn("name", textType),
		reportColumn("index_type", textType),
		reportColumn("num_indexed_rows", countType),
		reportColumn("num_unindexed_rows", countType),
		reportColumn("num_indexed_fragments", countType),
		reportColumn("num_unindexed_fragments", countType),
		reportColumn("num_segments", countType),
		reportColumn("details", textType),
	},
	rows: func(ctx context.Context, call reportCall, add addRow) error {
		stats, err := index.StatisticsOf(ctx, call.snapshot, call.text["name"])
		if err != nil {
			return err
		}
		details, err := json.Marshal(map[string]any{"segments": stats.Segments})
		if err == nil {
			add(stats.Name, stats.Type, stats.IndexedRows, stats.UnindexedRows,
				stats.IndexedFragments, stats.UnindexedFragments, int64(len(stats.Segments)), string(details))
		}
		return err
	},
}
