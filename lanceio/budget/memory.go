// Package budget accounts for what a query uses: memory, CPU slots and I/O.
// All three travel in the query's context; a context without them is unlimited.
package budget

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/javelin/javelin/lanceio/errs"
)

// Pool is a memory limit that reservations draw on. A nil Pool is unlimited.
type Pool struct {
	limit int64
	used  atomic.Int64
}

// NewPool returns a pool of limit bytes.
func NewPool(limit int64) *Pool { return &Pool{limit: limit} }

// Limit returns the pool's size in bytes, or 0 if it is unlimited.
func (p *Pool) Limit() int64 {
	if p == nil {
		return 0
	}
	return p.limit
}

// Used returns the bytes now reserved.
func (p *Pool) Used() int64 {
	if p == nil {
		return 0
	}
	return p.used.Load()
}

func (p *Pool) take(n int64) bool {
	for p != nil {
		used := p.used.Load()
		if n > p.limit-used {
			return false
		}
		if p.used.CompareAndSwap(used, used+n) {
			break
		}
	}
	return true
}

type poolKey struct{}

// WithPool returns a context whose reservations draw on p.
func WithPool(ctx context.Context, p *Pool) context.Context {
	return context.WithValue(ctx, poolKey{}, p)
}

// PoolOf returns the context's pool, or nil.
func PoolOf(ctx context.Context) *Pool {
	p, _ := ctx.Value(poolKey{}).(*Pool)
	return p
}

// Reservation is the memory that one operator holds. An Arrow allocator cannot
// fail, so an operator calls Grow before it keeps anything that grows with input.
type Reservation struct {
	pool  *Pool
	owner string
	held  atomic.Int64
}

// Reserve starts an empty reservation. The owner is named when Grow refuses.
func Reserve(ctx context.Context, owner string) *Reservation {
	return &Reservation{pool: PoolOf(ctx), owner: owner}
}

// Grow reserves n more bytes or fails at once as Exhausted: spill or give up.
func (r *Reservation) Grow(n int64) error {
	if n < 0 || !r.pool.take(n) {
		return errs.New(errs.Exhausted, "%s needs %s more memory, but %s of the %s limit is in use; narrow the query or raise --memory-limit",
			r.owner, FormatBytes(n), FormatBytes(r.pool.Used()), FormatBytes(r.pool.Limit()))
	}
	r.held.Add(n)
	return nil
}

// Shrink gives back n bytes.
func (r *Reservation) Shrink(n int64) {
	r.held.Add(-n)
	r.pool.give(n)
}

// Held returns the bytes reserved so far.
func (r *Reservation) Held() int64 { return r.held.Load() }

// Release gives back everything. The reservation can be used again.
func (r *Reservation) Release() { r.pool.give(r.held.Swap(0)) }

func (p *Pool) give(n int64) {
	if p != nil {
		p.used.Add(-n)
	}
}

// FormatBytes writes a size for people, as in "1.5 MiB".
func FormatBytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}
