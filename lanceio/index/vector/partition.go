package vector

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/cache"
)

// A partition is cached as stored: deleted and stale rows are still in it.
type partition struct {
	ids   []uint64
	codes codes
	graph *graph // nil without HNSW
}

func (s *Segment) partitionKey(i int) cache.Key {
	return cache.Key{Kind: "ivf partition", Path: s.dir, N: int64(i)}
}

func (s *Segment) partition(ctx context.Context, i int) (*partition, error) {
	return cache.Get(ctx, s.cache, s.partitionKey(i), func(ctx context.Context) (*partition, int64, error) {
		rows := s.Rows(i)
		_, size := s.quantizer.bytes(int(rows))
		size += 8 * rows
		memory := budget.Reserve(ctx, "IvfSearch")
		defer memory.Release()
		if err := memory.Grow(size); err != nil {
			return nil, 0, err
		}
		ids, columns, err := s.readEntries(ctx, i)
		if err != nil {
			return nil, 0, s.blame(err)
		}
		p := &partition{ids: slices.Clone(ids), codes: s.quantizer.codes(columns, s.centroid(i))}
		if s.graphs != nil {
			if p.graph, err = s.graphs.read(ctx, i, len(ids)); err != nil {
				return nil, 0, s.blame(err)
			}
			size += p.graph.bytes()
		}
		return p, size, nil
	})
}

// readEntries returns a partition's row ids, and the quantizer's columns row by
// row. They may share a larger read, so a caller copies what it caches.
func (s *Segment) readEntries(ctx context.Context, partition int) (ids []uint64, columns [][]byte, err error) {
	columns = make([][]byte, len(s.columns))
	err = both(func(first int) error {
		for i := first; i < len(columns); i += 2 {
			read, err := s.columns[i].Read(ctx, s.partitions[partition])
			if err != nil {
				return err
			}
			columns[i] = bytesOf(read)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	columns[1] = s.quantizer.reorder(columns[1], false)
	return arrow.GetData[uint64](columns[0]), columns[1:], nil
}
