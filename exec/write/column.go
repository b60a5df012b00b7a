package write

import (
	"context"
	"io"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/schema"
)

// Column commits the schema to, which has one field that the table lacks. The
// input holds each live row's address and its value of that field, in stored
// order. Column closes it.
func Column(ctx context.Context, base *dataset.Snapshot, to *schema.Schema, in batch.Stream) (*dataset.Snapshot, error) {
	defer in.Close()
	writer, err := base.NewColumnWriter(to)
	if err != nil {
		return nil, err
	}
	defer writer.Abort()
	values := &fragmentValues{in: in, schema: writer.Schema().Arrow()}
	defer values.keep(nil)
	for _, fragment := range base.Fragments() {
		next := func(ctx context.Context) (arrow.RecordBatch, error) { return values.next(ctx, fragment.ID) }
		if err := writer.Write(ctx, fragment.ID, batch.FromFunc(values.schema, next, nil)); err != nil {
			return nil, err
		}
	}
	return base.Table().Commit(ctx, base, dataset.Merge{Schema: to, Columns: writer})
}

// fragmentValues cuts a stream of addresses and values at the ends of fragments.
type fragmentValues struct {
	in      batch.Stream
	schema  *arrow.Schema
	pending arrow.RecordBatch
	done    int64
}

func (v *fragmentValues) keep(b arrow.RecordBatch) {
	if v.pending != nil {
		v.pending.Release()
	}
	v.pending = b
}

func (v *fragmentValues) next(ctx context.Context, fragment uint32) (arrow.RecordBatch, error) {
	for v.pending == nil || v.pending.NumRows() == 0 {
		b, err := v.in.Next(ctx)
		if err != nil {
			return nil, err
		}
		v.keep(b)
	}
	addresses := v.pending.Column(0).(*array.Uint64).Uint64Values()
	if dataset.RowAddr(addresses[0]).Fragment() != fragment {
		return nil, io.EOF
	}
	rows := sort.Search(len(addresses), func(i int) bool { return dataset.RowAddr(addresses[i]).Fragment() != fragment })
	values := array.NewSlice(v.pending.Column(1), 0, int64(rows))
	defer values.Release()
	v.keep(batch.Slice(v.pending, rows, len(addresses)))
	column, err := ConformColumn(values, v.schema.Field(0), v.done)
	if err != nil {
		return nil, err
	}
	v.done += int64(rows)
	return batch.New(v.schema, []arrow.Array{column}, rows), nil
}
