package dataset

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/store"
)

// remoteBatches is how many batches a scan reads at once, where each request costs.
const remoteBatches = 4

// eachRead calls read for 0 to n-1: together on a remote store, and else in turn.
func (s *Snapshot) eachRead(ctx context.Context, n int, read func(i int) error) (err error) {
	if store.IsRemote(s.table.store) {
		return budget.Together(ctx, n, read)
	}
	for i := 0; i < n && err == nil; i++ {
		err = read(i)
	}
	return err
}

// fetchDeletions caches the deletions of some fragments, or of all, from a remote store.
func (s *Snapshot) fetchDeletions(ctx context.Context, fragments *roaring.Bitmap) error {
	if !store.IsRemote(s.table.store) {
		return nil
	}
	var ids []uint32
	for _, f := range s.fragments {
		if f.DeletedRows > 0 && (fragments == nil || fragments.Contains(f.ID)) {
			ids = append(ids, f.ID)
		}
	}
	return budget.Together(ctx, len(ids), func(i int) error {
		_, err := s.Deleted(ctx, ids[i])
		return err
	})
}
