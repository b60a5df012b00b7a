package engine

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/index"
)

var segmentColumns = []arrow.Field{
	reportColumn("uuid", textType),
	reportColumn("dataset_version", countType),
	reportColumn("fragment_ids", arrow.ListOf(countType)),
	reportColumn("index_version", intType),
	reportColumn("created_at", timeType),
	reportColumn("size_bytes", countType),
}

func segmentValues(s *index.Segment) []any {
	var fragments []any
	if s.Covers != nil {
		for id := range roaring.Values(s.Covers) {
			fragments = append(fragments, int64(id))
		}
	}
	created := time.UnixMilli(int64(s.Proto.GetCreatedAt()))
	return []any{
		s.UUID, int64(s.Proto.DatasetVersion), valueIf(fragments, s.Covers != nil),
		s.Version, valueIf(created, s.Proto.CreatedAt != nil), valueIf(s.Size()),
	}
}

var indexSegments = &report{
	name:    "index_segments",
	columns: append([]arrow.Field{reportColumn("name", textType)}, segmentColumns...),
	rows: func(ctx context.Context, call reportCall, add addRow) error {
		indexes, err := index.List(ctx, call.snapshot)
		for _, x := range indexes {
			for _, segment := range x.Segments {
				add(append([]any{x.Name}, segmentValues(segment)...)...)
			}
		}
		return err
	},
}
