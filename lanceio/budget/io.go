package budget

import (
	"context"
	"sync/atomic"
)

// IO counts the store reads made under a context.
type IO struct {
	Reads, Bytes atomic.Int64
	outer        *IO
}

type ioKey struct{}

// WithIO returns a context with fresh counters. Counters further out keep counting.
func WithIO(ctx context.Context) (context.Context, *IO) {
	outer, _ := ctx.Value(ioKey{}).(*IO)
	counts := &IO{outer: outer}
	return context.WithValue(ctx, ioKey{}, counts), counts
}

// CountRead records one store read of n bytes.
func CountRead(ctx context.Context, n int) {
	for counts, _ := ctx.Value(ioKey{}).(*IO); counts != nil; counts = counts.outer {
		counts.Reads.Add(1)
		counts.Bytes.Add(int64(n))
	}
}
