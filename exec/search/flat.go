package search

import (
	"context"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/index/vector"
)

// flatSearch measures every row of its input, a scan of row ids and vectors.
type flatSearch struct{ hitNode }

func (n *flatSearch) String() string {
	return fmt.Sprintf("FlatSearch column=%s metric=%s k=%d%s", n.column.Name, n.metric, n.k, n.within)
}

// sharedBest takes one query's hits from all parts. Hits are totally ordered, so
// the order of their arrival does not show.
type sharedBest struct {
	sync.Mutex
	vector.Best
}

func (n *flatSearch) Open(ctx context.Context, env *exec.Env, _ int) (batch.Stream, error) {
	return n.stream(ctx, "FlatSearch", n.k, func(ctx context.Context) ([][]vector.Hit, error) {
		best := make([]sharedBest, len(n.queries))
		for i := range best {
			best[i].Reset(n.k)
		}
		err := budget.Each(ctx, n.inputs[0].Parts(), func(part int) error {
			s, err := env.Open(ctx, n.inputs[0], part)
			if err != nil {
				return err
			}
			return batch.ForEach(ctx, s, func(b arrow.RecordBatch) error { return n.offer(ctx, best, b) })
		})
		lists := make([][]vector.Hit, len(best))
		for i := range best {
			lists[i] = best[i].Sorted()
		}
		return lists, err
	})
}

func (n *flatSearch) offer(ctx context.Context, best []sharedBest, b arrow.RecordBatch) error {
	// A tile of rows stays in the processor's cache while every query passes over it.
	const tileElements = 32 << 10
	var distances [256]float32
	ids, vectors, tile := rowIDs(b), vectorsOf(b.Column(1)), max(1, min(len(distances), tileElements/n.dim))
	for from := 0; from < len(ids) && ctx.Err() == nil; from += tile {
		rows := min(tile, len(ids)-from)
		for q, query := range n.queries {
			vectors.measure(distances[:], query, from, rows)
			kept := &best[q]
			kept.Lock()
			for i, distance := range distances[:rows] {
				if kept.Admits(distance) && n.within.holds(distance) {
					kept.Offer(vector.Hit{ID: ids[from+i], Distance: distance})
				}
			}
			kept.Unlock()
		}
	}
	return ctx.Err()
}
