package dataset

import (
	"context"
	"sync"

	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/store"
)

// incarnation is one life of a table's folder. Within it a file's name always
// means the same bytes, so versions share what is cached. A folder that was
// deleted and filled again may use the same names for other bytes.
type incarnation struct {
	mu sync.Mutex
	// witness is the newest manifest seen. The life lasts while it is unchanged.
	witness manifestFile
	caches  *Caches
}

func (t *Table) incarnation(ctx context.Context) (*incarnation, error) {
	return cache.Get(ctx, t.caches.Metadata, cache.Key{Kind: "incarnation", Path: t.path}, func(context.Context) (*incarnation, int64, error) {
		return &incarnation{}, int64(320 + len(t.path)), nil
	})
}

// cachesFor returns the caches for the files that a newly read manifest names.
func (life *incarnation) cachesFor(ctx context.Context, t *Table, found manifestFile) (*Caches, error) {
	if t.caches.Metadata == nil {
		return &t.caches, nil // nowhere to remember a witness
	}
	life.mu.Lock()
	defer life.mu.Unlock()
	if life.caches != nil {
		now, err := found, error(nil)
		if found.name != life.witness.name {
			now, err = t.statManifest(ctx, life.witness.name)
		}
		if err != nil && !errs.Is(err, errs.NotFound) {
			return nil, err
		}
		if err == nil && now.info.ETag == life.witness.info.ETag {
			if found.name.version > life.witness.name.version {
				life.witness = found
			}
			return life.caches, nil
		}
	}
	if st, ok := t.store.(store.Forgetter); ok {
		st.Forget(t.home)
	}
	life.witness, life.caches = found, &Caches{t.caches.Metadata.NewScope(), t.caches.Index.NewScope()}
	return life.caches, nil
}
