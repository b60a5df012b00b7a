package vector

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/dataset"
)

// Exact keeps the nearest of all rows offered to it, for each of several queries.
// Hits are totally ordered, so the order in which goroutines offer rows does not show.
type Exact struct {
	column  Column
	queries []Query
	wanted  func(distance float32) bool
	best    []sharedBest
}

type sharedBest struct {
	sync.Mutex
	Best
}

// NewExact keeps k rows a query, among those whose distance is wanted. A nil wanted takes all.
func NewExact(column Column, queries []Query, k int, wanted func(distance float32) bool) *Exact {
	e := &Exact{column, queries, wanted, make([]sharedBest, len(queries))}
	for i := range e.best {
		e.best[i].Reset(k)
	}
	return e
}

// Offer measures rows of the column.
func (e *Exact) Offer(ctx context.Context, ids []dataset.RowID, rows arrow.Array) error {
	// A tile of rows stays in the processor's cache while every query passes over it.
	const tileBytes = 128 << 10
	var run [256]float32
	vectors, tile := e.column.Vectors(rows), max(1, min(len(run), tileBytes/e.column.VectorBytes()))
	for from := 0; from < len(ids) && ctx.Err() == nil; from += tile {
		distances := run[:min(tile, len(ids)-from)]
		for q, query := range e.queries {
			vectors.Measure(distances, query, from)
			kept := &e.best[q]
			kept.Lock()
			for i, distance := range distances {
				if kept.Admits(distance) && (e.wanted == nil || e.wanted(distance)) {
					kept.Offer(Hit{ID: ids[from+i], Distance: distance})
				}
			}
			kept.Unlock()
		}
	}
	return ctx.Err()
}

// Lists returns each query's hits, in order, once all rows have been offered.
func (e *Exact) Lists() [][]Hit {
	lists := make([][]Hit, len(e.best))
	for i := range e.best {
		lists[i] = e.best[i].Sorted()
	}
	return lists
}
