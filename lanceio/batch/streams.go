package batch

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// FromFunc returns a stream that calls next until it fails or gives io.EOF, and
// then repeats that error. It checks the context first, and calls close, which
// may be nil, once.
func FromFunc(schema *arrow.Schema, next func(context.Context) (arrow.RecordBatch, error), close func() error) Stream {
	return &funcStream{schema: schema, next: next, close: close}
}

type funcStream struct {
	schema *arrow.Schema
	next   func(context.Context) (arrow.RecordBatch, error)
	close  func() error
	err    error
}

func (s *funcStream) Schema() *arrow.Schema { return s.schema }

func (s *funcStream) Next(ctx context.Context) (b arrow.RecordBatch, _ error) {
	if s.err == nil {
		if s.err = ctx.Err(); s.err == nil {
			b, s.err = s.next(ctx)
		}
	}
	return b, s.err
}

func (s *funcStream) Close() error {
	close := s.close
	s.close, s.err = nil, io.EOF
	if close == nil {
		return nil
	}
	return close()
}

// FromBatches returns a stream of the batches, which it retains.
func FromBatches(schema *arrow.Schema, batches ...arrow.RecordBatch) Stream {
	left := slices.Clone(batches)
	for _, b := range left {
		b.Retain()
	}
	return FromFunc(schema, func(context.Context) (arrow.RecordBatch, error) {
		if len(left) == 0 {
			return nil, io.EOF
		}
		b := left[0]
		left[0], left = nil, left[1:]
		return b, nil
	}, func() error {
		Release(left)
		return nil
	})
}

// Map returns a stream of what f makes of each batch of in, leaving out nil and
// empty results. f borrows its argument. Closing the stream closes in.
func Map(in Stream, schema *arrow.Schema, f func(context.Context, arrow.RecordBatch) (arrow.RecordBatch, error)) Stream {
	return FromFunc(schema, func(ctx context.Context) (arrow.RecordBatch, error) {
		for {
			b, err := in.Next(ctx)
			if err != nil {
				return nil, err
			}
			out, err := f(ctx, b)
			b.Release()
			switch {
			case err != nil:
				return nil, err
			case out == nil:
			case out.NumRows() == 0:
				out.Release()
			default:
				return out, nil
			}
		}
	}, in.Close)
}

// ForEach lends each batch of s to f, and closes s.
func ForEach(ctx context.Context, s Stream, f func(arrow.RecordBatch) error) (err error) {
	defer func() {
		if closeErr := s.Close(); err == nil {
			err = closeErr
		}
	}()
	for {
		b, err := s.Next(ctx)
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		err = f(b)
		b.Release()
		if err != nil {
			return err
		}
	}
}

// Collect returns all batches of s, and closes s.
func Collect(ctx context.Context, s Stream) (all []arrow.RecordBatch, _ error) {
	err := ForEach(ctx, s, func(b arrow.RecordBatch) error {
		b.Retain()
		all = append(all, b)
		return nil
	})
	if err != nil {
		Release(all)
		return nil, err
	}
	return all, nil
}

// CollectOne returns all rows of s as one batch, and closes s.
func CollectOne(ctx context.Context, s Stream) (arrow.RecordBatch, error) {
	all, err := Collect(ctx, s)
	if err != nil {
		return nil, err
	}
	defer Release(all)
	return ConcatBatches(s.Schema(), all)
}
