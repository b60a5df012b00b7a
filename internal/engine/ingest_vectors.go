package engine

import (
	"context"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/exec/write"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/schema"
)

// maxLookaheadBytes is how much of a stream is held while seeking its first vector.
const maxLookaheadBytes = 64 << 20

// newColumns returns the columns of a table to be made from rows, and a stream
// that stands in for rows.
func newColumns(ctx context.Context, rows batch.Stream, vectors []string) (_ *schema.Schema, _ batch.Stream, err error) {
	ahead := &lookahead{Stream: rows}
	defer func() {
		if err != nil {
			ahead.Close()
		}
	}()
	fields := rows.Schema().Fields()
	for _, name := range vectors {
		at, err := write.FindColumn(rows.Schema(), name)
		if err != nil {
			return nil, nil, err
		}
		if fields[at].Type, err = ahead.vectorType(ctx, at); err != nil {
			return nil, nil, err
		}
	}
	metadata := rows.Schema().Metadata()
	columns, err := schema.FromArrow(arrow.NewSchema(fields, &metadata), 0)
	return columns, ahead, err
}

// lookahead is a stream whose first batches can be seen before they are taken.
type lookahead struct {
	batch.Stream
	held  []arrow.RecordBatch
	bytes int64
}

func (l *lookahead) Next(ctx context.Context) (arrow.RecordBatch, error) {
	if len(l.held) == 0 {
		return l.Stream.Next(ctx)
	}
	next := l.held[0]
	l.held[0], l.held = nil, l.held[1:]
	return next, nil
}

func (l *lookahead) Close() error {
	batch.Release(l.held)
	l.held = nil
	return l.Stream.Close()
}

// vectorType gives float32 vectors, unless the lists hold something smaller
// that Lance can search.
func (l *lookahead) vectorType(ctx context.Context, column int) (arrow.DataType, error) {
	field := l.Schema().Field(column)
	list, ok := field.Type.(arrow.ListLikeType)
	if !ok || !arrow.IsFloating(list.Elem().ID()) && !arrow.IsInteger(list.Elem().ID()) && !arrow.IsDecimal(list.Elem().ID()) {
		return nil, errs.New(errs.Invalid, "column %q has the type %s; only a list of numbers can be made a vector column", field.Name, field.Type)
	}
	item := list.Elem()
	if item.ID() != arrow.FLOAT16 && item.ID() != arrow.UINT8 {
		item = arrow.PrimitiveTypes.Float32
	}
	if fixed, ok := list.(*arrow.FixedSizeListType); ok {
		return arrow.FixedSizeListOf(fixed.Len(), item), nil
	}
	for i := 0; ; i++ {
		if i == len(l.held) {
			next, err := l.Stream.Next(ctx)
			if err == nil {
				l.held, l.bytes = append(l.held, next), l.bytes+batch.Size(next)+1024
			} else if err != io.EOF {
				return nil, err
			} else {
				break
			}
		}
		lists := l.held[i].Column(column).(array.ListLike)
		for row := range lists.Len() {
			if start, end := lists.ValueOffsets(row); lists.IsValid(row) && end > start && end-start <= math.MaxInt32 {
				return arrow.FixedSizeListOf(int32(end-start), item), nil
			}
		}
		if i == len(l.held)-1 && l.bytes > maxLookaheadBytes {
			break
		}
	}
	return nil, errs.New(errs.Invalid, "column %q has no vector among its first rows to take the length from; create the table first, with a type such as FLOAT[128]", field.Name)
}
