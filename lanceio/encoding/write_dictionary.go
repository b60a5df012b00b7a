package encoding

import (
	"bytes"
	"hash/maphash"

	"github.com/pierrec/lz4/v4"

	"github.com/javelin/javelin/pb/enc21pb"
)

const (
	minDictionaryValues = 100
	maxDictionaryItems  = 100_000
)

var itemSeed = maphash.MakeSeed()

// dictionaryDraft numbers distinct values in the order in which they come.
type dictionaryDraft struct {
	items valueDraft
	// slots is an open hash table of item numbers plus one.
	slots []uint32
}

func newDictionaryDraft(like *valueDraft) *dictionaryDraft {
	return &dictionaryDraft{items: like.blank(), slots: make([]uint32, 256)}
}

func (d *dictionaryDraft) slotOf(value []byte) *uint32 {
	mask := uint64(len(d.slots) - 1)
	for at := maphash.Bytes(itemSeed, value); ; at++ {
		if slot := &d.slots[at&mask]; *slot == 0 || bytes.Equal(d.items.bytes(int(*slot-1), int(*slot)), value) {
			return slot
		}
	}
}

func (d *dictionaryDraft) has(value []byte) bool { return *d.slotOf(value) != 0 }

func (d *dictionaryDraft) indexOf(value []byte) uint32 {
	slot := d.slotOf(value)
	if *slot != 0 {
		return *slot - 1
	}
	d.items.add(value)
	if *slot = uint32(d.items.n); 2*d.items.n > len(d.slots) {
		d.slots = make([]uint32, 4*len(d.slots))
		for i := range d.items.n {
			*d.slotOf(d.items.bytes(i, i+1)) = uint32(i + 1)
		}
	}
	return uint32(d.items.n - 1)
}

// splitDictionary returns the distinct values and an index for each value, or
// nothing if there are more than limit.
func splitDictionary(v *valueDraft, limit int) (items, indices *valueDraft) {
	d, words := newDictionaryDraft(v), wordDraft(4)
	for i := range v.n {
		index := d.indexOf(v.bytes(i, i+1))
		if d.items.n > limit {
			return nil, nil
		}
		words.data = appendWord(reserve(words.data, 8), 4, uint64(index))
	}
	words.n = v.n
	return &d.items, &words
}

// encodeItems returns a dictionary as one block.
func encodeItems(items *valueDraft, compress bool) ([]byte, *enc21pb.CompressiveEncoding) {
	block := items.data
	if size := items.offsetSize; size > 0 {
		block = appendWord(appendWord(nil, size, uint64(8*size)), size, uint64((items.n+3)*size))
		for _, offset := range items.offsets {
			block = appendWord(block, size, uint64(offset))
		}
		block = append(block, items.data...)
	}
	if compress && len(block) > 256 {
		packed := appendWord(make([]byte, 0, len(block)), 4, uint64(len(block)))
		if n, err := lz4.CompressBlock(block, packed[4:len(block)], nil); err == nil && n > 0 {
			return packed[:4+n], generalEncoding(enc21pb.CompressionScheme_COMPRESSION_ALGORITHM_LZ4, items.describe())
		}
	}
	return block, items.describe()
}
