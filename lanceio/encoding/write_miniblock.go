package encoding

import (
	"math/bits"

	"github.com/javelin/javelin/pb/enc21pb"
)

const (
	maxChunkSlots  = 4096
	maxChunkLevels = 1<<15 - 1
	maxChunkBytes  = 32 << 10
	// A single row is read with its whole chunk, so chunks aim at this size.
	chunkTargetBytes = 4 << 10
)

// chunker encodes the values of a mini-block page.
type chunker struct {
	encoding *enc21pb.CompressiveEncoding
	buffers  int
	// next returns the power of two of values that a chunk from this one on should hold.
	next func(from int) int
	// encode appends to each of a chunk's value buffers.
	encode func(dst [][]byte, from, to int)
}

// floorPower returns the largest power of two up to n, or 0.
func floorPower(n int) int { return 1 << bits.Len(uint(n)) >> 1 }

func flatChunks(v *valueDraft) chunker {
	valueBits := v.size * min(v.bits, 8)
	count := max(2, floorPower(min(maxChunkSlots, 8*chunkTargetBytes/valueBits)))
	c := chunker{encoding: v.describe(), buffers: 1, next: func(int) int { return count }}
	for _, missing := range v.missing {
		if len(missing) > 0 {
			c.buffers++
		}
	}
	c.encode = func(dst [][]byte, from, to int) {
		for depth, missing := range v.missing {
			if len(missing) > 0 {
				dst[0] = v.appendValidity(dst[0], depth, from, to)
				dst = dst[1:]
			}
		}
		dst[0] = v.appendFlat(dst[0], from, to)
	}
	return c
}

func variableChunks(v *valueDraft, encoding *enc21pb.CompressiveEncoding) chunker {
	return chunker{
		encoding: encoding, buffers: 1,
		next: func(from int) int {
			count := 2
			for count < maxChunkSlots && len(v.bytes(from, min(from+2*count, v.n)))+2*count*v.offsetSize <= 3*chunkTargetBytes/2 {
				count *= 2
			}
			return count
		},
		encode: func(dst [][]byte, from, to int) {
			buffer, shift := dst[0], (to-from+1)*v.offsetSize-v.offsets[from]
			for _, offset := range v.offsets[from : to+1] {
				buffer = appendWord(buffer, v.offsetSize, uint64(offset+shift))
			}
			dst[0] = padTo(append(buffer, v.bytes(from, to)...), v.offsetSize)
		},
	}
}

// chunkWriter builds the buffers of a mini-block page.
type chunkWriter struct {
	levels   *pageLevels
	rep, def levelPacker
	values   chunker
	slots    int
	// sizeBytes is the width of a chunk's table entry and of its value buffer sizes.
	sizeBytes int
	// slot and level are the first that are in no chunk yet.
	slot, level           int
	table, data, rowIndex []byte
	parts                 [][]byte
}

// layOutChunks returns nil if some pair of values has too many levels for a chunk.
func (e *Encoder) layOutChunks(levels *pageLevels, slots int, values chunker, items *valueDraft) (*enc21pb.PageLayout, [][]byte) {
	w := chunkWriter{
		levels: levels, rep: newLevelPacker(levels.rep, levels.allowRuns), def: newLevelPacker(levels.def, levels.allowRuns),
		values: values, slots: slots, sizeBytes: 2, parts: make([][]byte, 2+values.buffers),
	}
	if e.Minor >= 2 {
		w.sizeBytes = 4
	}
	for w.slot < slots {
		count := min(values.next(w.slot), slots-w.slot)
		for !w.add(count) {
			if count = floorPower(count - 1); count < 2 {
				return nil, nil
			}
		}
	}
	layout := &enc21pb.MiniBlockLayout{
		RepCompression: w.rep.describe(), DefCompression: w.def.describe(), ValueCompression: values.encoding,
		Layers: levels.layers, NumBuffers: uint64(values.buffers), NumItems: uint64(slots), HasLargeChunk: w.sizeBytes == 4,
	}
	buffers := [][]byte{w.table, w.data}
	if items != nil {
		var block []byte
		block, layout.Dictionary = encodeItems(items, e.Minor >= 2)
		buffers, layout.NumDictionaryItems = append(buffers, block), uint64(items.n)
	}
	if levels.rep != nil {
		buffers, layout.RepetitionIndexDepth = append(buffers, w.rowIndex), 1
	}
	return &enc21pb.PageLayout{Layout: &enc21pb.PageLayout_MiniBlockLayout{MiniBlockLayout: layout}}, buffers
}

// levelsEnd returns where the levels of the next count values end. The last chunk takes all that remain.
func (w *chunkWriter) levelsEnd(count int) int {
	switch {
	case w.slot+count == w.slots:
		return w.levels.count
	case w.levels.rep == nil || w.levels.def == nil:
		return w.level + count
	}
	end := w.level
	for ; count > 0 && end-w.level <= maxChunkLevels; end++ {
		if w.levels.isVisible(end) {
			count--
		}
	}
	return end
}

// add writes the next count values as a chunk, if they fit in one.
func (w *chunkWriter) add(count int) bool {
	end := w.levelsEnd(count)
	if end-w.level > maxChunkLevels {
		return false
	}
	for i := range w.parts {
		w.parts[i] = w.parts[i][:0]
	}
	w.parts[0], w.parts[1] = w.rep.appendBlock(w.parts[0], w.level, end), w.def.appendBlock(w.parts[1], w.level, end)
	w.values.encode(w.parts[2:], w.slot, w.slot+count)

	start, levelCount := len(w.data), 0
	if w.levels.rep != nil || w.levels.def != nil {
		levelCount = end - w.level
	}
	w.data = appendWord(reserve(w.data, maxChunkBytes), 2, uint64(levelCount))
	for i, part := range w.parts {
		if i >= 2 {
			w.data = appendWord(w.data, w.sizeBytes, uint64(len(part)))
		} else if len(part) > 0 {
			w.data = appendWord(w.data, 2, uint64(len(part)))
		}
	}
	w.data = padTo(w.data, 8)
	for _, part := range w.parts {
		w.data = padTo(append(w.data, part...), 8)
	}
	size := len(w.data) - start
	if size > maxChunkBytes {
		w.data = w.data[:start]
		return false
	}
	entry := uint64(size/8-1) << 4
	if w.slot+count < w.slots {
		entry |= uint64(bits.TrailingZeros(uint(count)))
	}
	w.table = appendWord(w.table, w.sizeBytes, entry)
	if w.levels.rep != nil {
		w.indexRows(end)
	}
	w.slot, w.level = w.slot+count, end
	return true
}

// indexRows records the rows that end in a chunk, and the levels after the last of them.
func (w *chunkWriter) indexRows(end int) {
	ended, leftover := w.levels.rowsIn(w.level+1, end), 0
	if end == w.levels.count || w.levels.startsRow(end) {
		ended++
	} else {
		for leftover = 1; end-leftover > w.level && !w.levels.startsRow(end-leftover); {
			leftover++
		}
	}
	w.rowIndex = appendWord(appendWord(w.rowIndex, 8, uint64(ended)), 8, uint64(leftover))
}
