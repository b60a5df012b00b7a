package exec

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/budget"
)

// profile holds the figures of EXPLAIN ANALYZE.
type profile struct {
	mutex sync.Mutex
	nodes map[Node]*figures
}

// figures are summed over a node's parts. All but rows and counters include its children.
type figures struct {
	rows, reads, bytes int64
	time               time.Duration
	counters           map[string]int64
}

// Count adds to a figure of n's own in EXPLAIN ANALYZE, such as bytes spilled.
func (e *Env) Count(n Node, name string, amount int64) {
	if e.profile != nil {
		e.profile.update(n, func(f *figures) { f.counters[name] += amount })
	}
}

func (p *profile) update(n Node, change func(*figures)) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.nodes[n] == nil {
		p.nodes[n] = &figures{counters: map[string]int64{}}
	}
	change(p.nodes[n])
}

func (p *profile) add(n Node, rows int64, spent time.Duration, io *budget.IO) {
	p.update(n, func(f *figures) {
		f.rows += rows
		f.time += spent
		f.reads += io.Reads.Swap(0)
		f.bytes += io.Bytes.Swap(0)
	})
}

func (p *profile) open(ctx context.Context, env *Env, n Node, part int) (batch.Stream, error) {
	start := time.Now()
	ctx, background := budget.WithIO(ctx)
	s, err := n.Open(ctx, env, part)
	p.add(n, 0, time.Since(start), background)
	if err != nil {
		return nil, err
	}
	return batch.FromFunc(s.Schema(), func(ctx context.Context) (arrow.RecordBatch, error) {
		start, rows := time.Now(), int64(0)
		ctx, io := budget.WithIO(ctx)
		b, err := s.Next(ctx)
		if err == nil {
			rows = b.NumRows()
		}
		p.add(n, rows, time.Since(start), io)
		return b, err
	}, func() error {
		defer p.add(n, 0, 0, background)
		return s.Close()
	}), nil
}

// describe is called once every stream is closed.
func (p *profile) describe(n Node) string {
	if p.nodes[n] == nil {
		return " (never run)"
	}
	own := *p.nodes[n]
	for _, child := range n.Children() {
		if f := p.nodes[child]; f != nil {
			own.reads, own.bytes = max(0, own.reads-f.reads), max(0, own.bytes-f.bytes)
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, " (rows=%d time=%.3fms reads=%d bytes=%d", own.rows, own.time.Seconds()*1000, own.reads, own.bytes)
	for _, name := range slices.Sorted(maps.Keys(own.counters)) {
		fmt.Fprintf(&text, " %s=%d", name, own.counters[name])
	}
	return text.String() + ")"
}

// Unprofiled returns an Env for plans that are made while running, and so have
// no line in EXPLAIN. Their time and reads count towards whoever opens them.
func (e *Env) Unprofiled() *Env {
	plain := *e
	plain.profile = nil
	return &plain
}
