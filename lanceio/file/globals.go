package file

import (
	"context"
	"slices"

	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/store"
)

// WithGlobalBuffers returns a reader for a caller that will want every global
// buffer. On a remote store it has fetched them together, and holds them.
func (r *Reader) WithGlobalBuffers(ctx context.Context) (*Reader, error) {
	const fewBuffers = 8 // the sizes in a damaged file's long table would add up
	if !store.IsRemote(r.store) || len(r.meta.globals) > fewBuffers {
		return r, nil
	}
	holder, meta := *r, *r.meta
	holder.meta, meta.globals = &meta, slices.Clone(meta.globals)
	return &holder, budget.Together(ctx, len(meta.globals)-1, func(i int) (err error) {
		meta.globals[i+1].content, err = r.GlobalBuffer(ctx, i+1) // the first is the schema
		return err
	})
}
