package encoding

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/pb/enc21pb"
)

// maxHeldLevels is the most uncompressed levels that a constant page keeps in memory.
const maxHeldLevels = 1 << 19

// levelBlock is the repetition or definition levels of a constant page. Writers
// may leave such a page uncut, so a long block stays in the file.
type levelBlock struct {
	count int
	held  []uint16
	// offset is where the levels lie in the file, if they are not held.
	offset int64
}

func openLevelBlock(src Source, e *enc21pb.CompressiveEncoding, stored Extent, count uint64) (levelBlock, error) {
	if e == nil && stored.Len/2 > maxHeldLevels {
		if stored.Len/2 > maxArrayBytes {
			return levelBlock{}, corrupt("a constant page has %d bytes of levels", stored.Len)
		}
		return levelBlock{count: int(stored.Len / 2), offset: stored.Off}, nil
	}
	fetched, err := src.Fetch([]Extent{stored})
	if err != nil {
		return levelBlock{}, err
	}
	held, err := decodeLevelBlock(e, fetched[0], count)
	return levelBlock{count: len(held), held: held}, err
}

// read returns the levels from one position up to another, or nil if the page has none.
func (b levelBlock) read(src Source, from, to int) ([]uint16, error) {
	switch {
	case b.count == 0:
		return nil, nil
	case b.held != nil:
		return b.held[from:to], nil
	}
	levels := make([]uint16, to-from)
	return levels, src.ReadAt(arrow.Uint16Traits.CastToBytes(levels), b.offset+2*int64(from))
}

func decodeLevelBlock(e *enc21pb.CompressiveEncoding, block []byte, count uint64) ([]uint16, error) {
	if len(block) == 0 && count == 0 {
		return nil, nil
	}
	if e == nil {
		return view[uint16](bytes.Clone(block)), nil
	}
	c, err := compileLevels(e)
	if err != nil {
		return nil, err
	}
	if count > min(maxBlockValues, maxZstdRatio*uint64(len(block)+1)) {
		return nil, corrupt("a block of %d bytes claims %d levels", len(block), count)
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	return decodeLevels(c, s, [][]byte{block}, int(count), AppendRange(nil, Range{0, int64(count)}), &values{})
}
