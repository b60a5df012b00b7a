// Package index lists a table's indexes from its manifest, works out which rows
// each segment still answers for, and defines what searching one looks like.
// Its subpackages read the index files.
package index

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/dataset"
)

// Searcher is one segment, bound to a query and a snapshot.
type Searcher interface {
	// Fragments returns those that the segment still answers for.
	Fragments() *roaring.Bitmap
	// Carries returns the table's fields that the segment's files really hold.
	Carries() []int32
	// Search returns the best k rows among allow, with the given carried fields.
	Search(ctx context.Context, k int, allow *dataset.RowSet, fields []int32) (Hits, error)
}

// Hits are the results of a search, best first.
type Hits struct {
	IDs    []dataset.RowID
	Scores []float32
	// Columns has an array for each field asked for, row for row with IDs.
	Columns []arrow.Array
}
