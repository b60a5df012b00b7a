package search

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/cache"
)

// Opening a fragment of a few rows costs more than measuring them. So the vectors
// of many small fragments are read once for a version, and cached together.
const (
	smallFragmentRows = 256
	manySmall         = 16
	maxSmallBytes     = 32 << 20
)

// smallFragments returns those among the given ones whose vectors are worth caching.
func (v *vectorSearch) smallFragments(ctx context.Context, among *roaring.Bitmap) *roaring.Bitmap {
	limit := int64(maxSmallBytes)
	if pool := budget.PoolOf(ctx).Limit(); pool > 0 {
		limit = min(limit, pool/16)
	}
	small, room := roaring.New(), limit/int64(v.column.VectorBytes())
	// Only for a plain vector column does the row count tell the size.
	if among.GetCardinality() < manySmall || v.column.Multi || v.column.Field.Parent != nil {
		return small
	}
	for _, f := range v.snapshot.Fragments() {
		if f.PhysicalRows <= min(smallFragmentRows, room) && among.Contains(f.ID) {
			small.Add(f.ID)
			room -= f.PhysicalRows
		}
	}
	if small.GetCardinality() < manySmall {
		small.Clear()
	}
	return small
}

// cachedRows gives the rows of an unfiltered scan of small fragments as one cached batch.
type cachedRows struct {
	*vectorSearch
	scan      exec.Node
	fragments *roaring.Bitmap
}

func (n *cachedRows) Schema() *arrow.Schema { return n.scan.Schema() }
func (n *cachedRows) Children() []exec.Node { return []exec.Node{n.scan} }
func (n *cachedRows) Parts() int            { return 1 }
func (n *cachedRows) String() string        { return "CachedRows" }

func (n *cachedRows) Open(ctx context.Context, env *exec.Env, _ int) (batch.Stream, error) {
	which, err := n.fragments.ToBytes()
	if err != nil {
		return nil, err
	}
	key := n.snapshot.CacheKey("small fragments "+string(which), int64(n.column.Field.ID))
	rows, err := cache.Get(ctx, n.snapshot.Caches().Index, key, func(ctx context.Context) (arrow.RecordBatch, int64, error) {
		memory := budget.Reserve(ctx, "FlatSearch")
		defer memory.Release()
		var count int64
		for id := range roaring.Values(n.fragments) {
			count += n.snapshot.Fragment(id).PhysicalRows
		}
		if err := memory.Grow(2 * count * int64(n.column.VectorBytes())); err != nil {
			return nil, 0, err
		}
		s, err := env.OpenAll(ctx, n.scan)
		if err != nil {
			return nil, 0, err
		}
		rows, err := batch.CollectOne(ctx, s)
		if err != nil {
			return nil, 0, err
		}
		return rows, batch.Size(rows) + int64(len(which)), nil
	})
	if err != nil {
		return nil, err
	}
	return batch.FromBatches(n.Schema(), rows), nil
}
