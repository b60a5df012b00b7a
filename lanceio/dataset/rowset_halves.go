package dataset

import (
	"iter"

	"github.com/RoaringBitmap/roaring/v2"
)

// Halves yields each upper 32 bits that some id has, in ascending order, with
// the lower halves of those ids. The bitmaps must not be changed.
func (s *RowSet) Halves() iter.Seq2[uint32, *roaring.Bitmap] {
	return func(yield func(uint32, *roaring.Bitmap) bool) {
		for i, high := range s.highs {
			if !yield(high, s.lows[i]) {
				return
			}
		}
	}
}

// AddHalves adds the ids that have the upper half high and one of the lower halves.
func (s *RowSet) AddHalves(high uint32, low *roaring.Bitmap) {
	if !low.IsEmpty() {
		s.findOrAdd(high).Or(low)
	}
}
