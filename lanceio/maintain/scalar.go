package maintain

import (
	"slices"

	"github.com/javelin/javelin/lanceio/index"
	"github.com/javelin/javelin/lanceio/index/text"
	"github.com/javelin/javelin/pb/tablepb"
)

// mergeIfScalar makes a job that adds rows to a scalar index of stable row ids
// take in the other segments too, and returns those. An updated row keeps its id,
// and once a new segment covers it, Lance finds it by its old value in the old one.
// A text index of a layout that Javelin does not write is rewritten whole too.
func (b *builds) mergeIfScalar(x *index.Index, job *index.Job) []*tablepb.IndexMetadata {
	otherLayout := job.Like.Kind == index.Inverted && !text.CanExtend(job.Like)
	if !otherLayout && (job.Like.Kind == index.Vector || !b.base.HoldsStableIDs(job.Like.Proto)) {
		return nil
	}
	job.Merge = slices.Clone(x.Segments)
	return segmentsNamed(b.base, x.Name)
}
