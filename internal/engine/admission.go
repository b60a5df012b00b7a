package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/errs"
)

// gate bounds the statements that compute at once. One that waits for its
// client holds no place, so a stalled reader blocks nobody, and the parts of one
// result cannot wait on each other.
type gate struct {
	places  chan struct{}
	maxWait time.Duration
	maxOpen int64

	open, waiting, refused atomic.Int64
}

func newGate(config Config) *gate {
	return &gate{places: make(chan struct{}, config.MaxConcurrent), maxWait: config.QueueTimeout, maxOpen: int64(config.MaxOpen)}
}

// turn is an admitted statement's claim on a gate.
type turn struct {
	gate       *gate
	held, over atomic.Bool
}

// enter waits briefly for a place.
func (g *gate) enter(ctx context.Context) (*turn, error) {
	t := &turn{gate: g}
	var err error
	if g.open.Add(1) > g.maxOpen {
		err = errs.New(errs.Exhausted, "the server is busy: %d statements are open; try again, or raise --max-open-queries", g.maxOpen)
	} else if !t.tryResume() {
		err = t.wait(ctx, time.After(g.maxWait))
	}
	if err != nil {
		if ctx.Err() == nil {
			g.refused.Add(1)
		}
		t.leave()
		return nil, err
	}
	return t, nil
}

func (t *turn) tryResume() bool {
	if t.held.Load() {
		return true
	}
	select {
	case t.gate.places <- struct{}{}:
		t.held.Store(true)
		return true
	default:
		return false
	}
}

func (t *turn) wait(ctx context.Context, giveUp <-chan time.Time) error {
	g := t.gate
	g.waiting.Add(1)
	defer g.waiting.Add(-1)
	select {
	case g.places <- struct{}{}:
		t.held.Store(true)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-giveUp:
		return errs.New(errs.Exhausted, "the server is busy: %d statements are running, and none made room within %v; try again, or raise --max-concurrent-queries",
			cap(g.places), g.maxWait)
	}
}

// resume waits as long as it takes: a statement that has begun is not refused.
func (t *turn) resume(ctx context.Context) error {
	if t.tryResume() {
		return nil
	}
	return t.wait(ctx, nil)
}

func (t *turn) pause() {
	if t.held.Swap(false) {
		<-t.gate.places
	}
}

func (t *turn) leave() {
	t.pause()
	if !t.over.Swap(true) {
		t.gate.open.Add(-1)
	}
}

// pausedFor gives up the place while it waits for the next batch of an upload.
func (t *turn) pausedFor(upload batch.Stream) batch.Stream {
	return batch.FromFunc(upload.Schema(), func(ctx context.Context) (arrow.RecordBatch, error) {
		t.pause()
		b, err := upload.Next(ctx)
		if stopped := t.resume(ctx); stopped != nil && err == nil {
			b.Release()
			return nil, stopped
		}
		return b, err
	}, upload.Close)
}
