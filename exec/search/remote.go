package search

import (
	"context"

	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/index"
	"github.com/javelin/javelin/lanceio/index/vector"
	"github.com/javelin/javelin/lanceio/store"
)

// openTogether loads the segments of an index and their deletions at once, the
// first time that a version on a remote store is searched.
func openTogether(ctx context.Context, snapshot *dataset.Snapshot, of *index.Index) error {
	if !store.IsRemote(snapshot.Store()) {
		return nil
	}
	_, err := cache.Get(ctx, snapshot.Caches().Metadata, snapshot.CacheKey("opened "+of.Name, 0), func(ctx context.Context) (struct{}, int64, error) {
		return struct{}{}, 0, budget.Together(ctx, 2*len(of.Segments), func(i int) (err error) {
			if listed := of.Segments[i/2]; i%2 == 0 {
				_, err = vector.Open(ctx, snapshot, listed)
			} else {
				_, err = listed.LiveRows(ctx, snapshot)
			}
			return err
		})
	})
	if errs.Is(err, errs.Unavailable) {
		return err
	}
	return nil // any other failure comes again, if it matters
}
