// Package widen adds columns to a stream whose rows may then be much larger.
package widen

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/batch"
)

// RowsOfWidth returns how many rows of some bytes each make a batch.
func RowsOfWidth(width int64) int64 {
	return min(max(batch.TargetBytes/max(width, 1), 1), batch.MaxRows)
}

// Stream lends the rows of in to extend: step of them at first, and then as many as
// its results show to make a batch. It tries fewer where one array cannot hold them.
func Stream(in batch.Stream, schema *arrow.Schema, step int64, extend func(context.Context, arrow.RecordBatch) (arrow.RecordBatch, error)) batch.Stream {
	var (
		current arrow.RecordBatch
		at      int
	)
	drop := func() {
		if current != nil {
			current.Release()
		}
		current, at = nil, 0
	}
	return batch.FromFunc(schema, func(ctx context.Context) (_ arrow.RecordBatch, err error) {
		for current == nil || at == int(current.NumRows()) {
			drop()
			if current, err = in.Next(ctx); err != nil {
				return nil, err
			}
		}
		out, err := batch.AsManyAsFit(int(min(step, current.NumRows()-int64(at))), func(n int) (arrow.RecordBatch, error) {
			if n == int(current.NumRows()) {
				return extend(ctx, current)
			}
			rows := batch.Slice(current, at, at+n)
			defer rows.Release()
			return extend(ctx, rows)
		})
		if err == nil {
			at += int(out.NumRows())
			step = min(16*step, RowsOfWidth(batch.Size(out)/out.NumRows()))
		}
		return out, err
	}, func() error {
		drop()
		return in.Close()
	})
}
