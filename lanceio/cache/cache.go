// Package cache keeps immutable values within a bound in bytes, and loads each
// missing key once however many callers ask for it.
//
// Evicted values are left to the garbage collector, so a caller may keep using
// one for as long as it likes.
package cache

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"github.com/javelin/javelin/lanceio/errs"
)

// Key names an immutable object. Kind decides the type of the value, and the
// other fields tell objects of one kind apart.
type Key struct {
	Kind string
	Path string
	Tag  string
	N    int64

	scope uint64
}

const (
	// Weights are 32 bits wide, so they count units rather than bytes.
	weightUnit = 16
	// entryBytes is what the cache itself spends on an entry.
	entryBytes = 160
)

type entry struct {
	value any
	size  int64
}

type pendingLoad struct {
	done  chan struct{}
	value any
	err   error
	// abandoned says that the failure was the loading caller's own.
	abandoned bool
}

// Cache is safe for concurrent use. A nil Cache keeps nothing.
type Cache struct {
	*content
	scope uint64
}

// content is what the scopes of a cache share.
type content struct {
	scopes       atomic.Uint64
	entries      *otter.Cache[Key, entry]
	capacity     int64
	hits, misses atomic.Int64

	mu      sync.Mutex
	loading map[Key]*pendingLoad
}

// New returns a cache of at most capacity bytes.
func New(capacity int64) *Cache {
	return &Cache{content: &content{
		capacity: capacity,
		loading:  map[Key]*pendingLoad{},
		entries: otter.Must(&otter.Options[Key, entry]{
			MaximumWeight: uint64(max(capacity/weightUnit, 1)),
			Weigher: func(key Key, e entry) uint32 {
				size := max(e.size, 0) + int64(len(key.Path)+len(key.Tag)) + entryBytes
				return uint32(min((size+weightUnit-1)/weightUnit, math.MaxUint32))
			},
			// Upkeep is cheaper than waking another thread for it.
			Executor: func(upkeep func()) { upkeep() },
		}),
	}}
}

// NewScope returns a cache that shares c's bound and figures, but none of its keys.
func (c *Cache) NewScope() *Cache {
	if c == nil {
		return nil
	}
	return &Cache{c.content, c.scopes.Add(1)}
}

// Get returns the value of key, calling load if it is missing. load returns the
// value and the bytes that it keeps alive. Errors are not cached.
func Get[V any](ctx context.Context, c *Cache, key Key, load func(context.Context) (V, int64, error)) (V, error) {
	if value, ok := Peek[V](c, key); ok {
		return value, nil
	}
	if c == nil {
		value, _, err := load(ctx)
		return value, err
	}
	loaded, err := c.loadOnce(ctx, key, func() (any, int64, error) { return load(ctx) })
	value, _ := loaded.(V)
	return value, err
}

// Peek returns the value of key if it is present.
func Peek[V any](c *Cache, key Key) (value V, ok bool) {
	if c == nil {
		return value, false
	}
	key.scope = c.scope
	e, ok := c.entries.GetIfPresent(key)
	if ok {
		c.hits.Add(1)
		value, _ = e.value.(V)
	}
	return value, ok
}

// Put stores a value that keeps size bytes alive, in place of any earlier one.
func (c *Cache) Put(key Key, value any, size int64) {
	if c != nil {
		key.scope = c.scope
		c.entries.Set(key, entry{value, size})
	}
}

func (c *Cache) loadOnce(ctx context.Context, key Key, load func() (any, int64, error)) (any, error) {
	key.scope = c.scope
	for {
		c.mu.Lock()
		pending, shared := c.loading[key]
		if !shared {
			pending = &pendingLoad{done: make(chan struct{})}
			c.loading[key] = pending
		}
		c.mu.Unlock()
		if !shared {
			c.run(ctx, key, pending, load)
			return pending.value, pending.err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-pending.done:
			if !pending.abandoned {
				return pending.value, pending.err
			}
		}
	}
}

func (c *Cache) run(ctx context.Context, key Key, pending *pendingLoad, load func() (any, int64, error)) {
	defer func() {
		pending.abandoned = pending.err != nil && ctx.Err() != nil
		c.mu.Lock()
		delete(c.loading, key)
		c.mu.Unlock()
		close(pending.done)
	}()
	defer errs.Recover(&pending.err)
	// Another load may have ended since the caller looked.
	if e, ok := c.entries.GetEntryQuietly(key); ok {
		pending.value = e.Value.value
		return
	}
	c.misses.Add(1)
	var size int64
	if pending.value, size, pending.err = load(); pending.err == nil {
		c.Put(key, pending.value, size)
	}
}

// Capacity returns the bound in bytes.
func (c *Cache) Capacity() int64 {
	if c == nil {
		return 0
	}
	return c.capacity
}

// Stats describes a cache's content and its use so far.
type Stats struct {
	Capacity, Bytes, Entries int64
	Hits, Misses             int64
}

// Stats returns the current figures.
func (c *Cache) Stats() Stats {
	if c == nil {
		return Stats{}
	}
	c.entries.CleanUp()
	return Stats{
		Capacity: c.capacity,
		Bytes:    int64(c.entries.WeightedSize()) * weightUnit,
		Entries:  int64(c.entries.EstimatedSize()),
		Hits:     c.hits.Load(),
		Misses:   c.misses.Load(),
	}
}
