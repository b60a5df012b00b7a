package encoding

import (
	"encoding/binary"
	"sort"

	"github.com/javelin/javelin/pb/enc21pb"
)

const (
	maxChunkValues  = 1 << 20
	maxChunkBuffers = maxEncodingDepth
)

// miniBlockPage is a run of small chunks, each with its own levels and values.
type miniBlockPage struct {
	rows             int64
	nesting          *nesting
	rep, def, values codec
	dictionary       *dictionary
	valueBuffers     int
	sizeBytes        int // of a value buffer's size in a chunk header
	// chunks ends with an entry for the end of the page.
	chunks       []chunk
	decodedBytes float64
	encodingSize int
}

type chunk struct {
	offset int64
	// firstRow counts the rows that start in earlier chunks.
	firstRow int64
	values   int32
	// continues says that the chunk opens in the middle of a row.
	continues bool
}

func openMiniBlock(src Source, info PageInfo, layout *enc21pb.MiniBlockLayout) (Page, error) {
	p := &miniBlockPage{rows: info.Rows, valueBuffers: int(layout.GetNumBuffers()), sizeBytes: 2, encodingSize: len(info.Encoding)}
	if layout.GetHasLargeChunk() {
		p.sizeBytes = 4
	}
	if err := p.compile(layout); err != nil {
		return nil, err
	}
	data, err := info.buffer(1)
	if err != nil {
		return nil, err
	}
	wanted := []int{0}
	if layout.Dictionary != nil {
		wanted = append(wanted, 2)
	}
	if p.rep != nil {
		wanted = append(wanted, len(wanted)+1)
	}
	tables, err := info.load(src, wanted...)
	if err != nil {
		return nil, err
	}
	if err := p.parseChunks(tables[0], data, layout.NumItems); err != nil {
		return nil, err
	}
	if p.rep != nil {
		if err := p.parseRowIndex(tables[len(tables)-1], layout.RepetitionIndexDepth); err != nil {
			return nil, err
		}
	}
	if counted := p.chunks[len(p.chunks)-1].firstRow; counted != info.Rows {
		return nil, corrupt("the page has %d rows but its chunks hold %d", info.Rows, counted)
	}
	if layout.Dictionary != nil {
		if p.dictionary, err = decodeDictionary(layout.Dictionary, tables[1], layout.NumDictionaryItems); err != nil {
			return nil, err
		}
	}
	return p, p.estimateSize(src, float64(layout.NumItems), float64(data.Len))
}

func (p *miniBlockPage) compile(layout *enc21pb.MiniBlockLayout) (err error) {
	if p.nesting, err = parseNesting(layout.GetLayers()); err != nil {
		return err
	}
	if p.rep, err = compileLevels(layout.RepCompression); err != nil {
		return err
	}
	if p.def, err = compileLevels(layout.DefCompression); err != nil {
		return err
	}
	if layout.Dictionary != nil {
		p.values, err = compileWords(layout.ValueCompression, inChunk, isWordBits)
	} else {
		p.values, err = compile(layout.ValueCompression, inChunk)
	}
	switch {
	case err != nil:
		return err
	case (p.rep != nil) != (p.nesting.maxRep() > 0):
		return corrupt("the page's repetition levels do not fit its nesting")
	case layout.NumBuffers == 0 || layout.NumBuffers > maxChunkBuffers:
		return corrupt("each chunk is said to have %d value buffers", layout.NumBuffers)
	}
	return nil
}

func (p *miniBlockPage) parseChunks(words []byte, data Extent, items uint64) error {
	count := len(words) / p.sizeBytes
	p.chunks = make([]chunk, count+1)
	offset, seen := data.Off, uint64(0)
	for i := range count {
		word := wordAt(words, p.sizeBytes, i)
		n := uint64(1) << (word & 15)
		if i == count-1 {
			n = items - seen
		}
		if n > maxChunkValues {
			return corrupt("the chunk table does not add up to the page's %d values", items)
		}
		p.chunks[i] = chunk{offset: offset, firstRow: int64(seen), values: int32(n)}
		offset += int64(word>>4+1) * 8
		seen += n
	}
	if offset > data.Off+data.Len {
		return corrupt("the chunk table runs past the end of the page")
	}
	p.chunks[count] = chunk{offset: offset, firstRow: int64(seen)}
	return nil
}

// parseRowIndex reads, for each chunk, the rows that end in it and whether levels are left over.
func (p *miniBlockPage) parseRowIndex(index []byte, depth uint32) error {
	stride, count := int(depth)+1, len(p.chunks)-1
	if depth == 0 || len(index)/8/stride < count {
		return corrupt("the repetition index is cut off")
	}
	ended, open := int64(0), false
	for i := range p.chunks {
		p.chunks[i].firstRow, p.chunks[i].continues = ended, open
		if open {
			p.chunks[i].firstRow++
		}
		if i > 0 && p.chunks[i].firstRow < p.chunks[i-1].firstRow {
			return corrupt("the repetition index runs backwards")
		}
		if i < count {
			ended += int64(min(wordAt(index, 8, i*stride), maxChunkValues))
			open = wordAt(index, 8, i*stride+1) > 0
		}
	}
	return nil
}

func decodeDictionary(e *enc21pb.CompressiveEncoding, block []byte, count uint64) (*dictionary, error) {
	c, err := compile(e, inBlock)
	if err != nil {
		return nil, err
	}
	// Distinct values take some room each, however they are compressed.
	if count > min(maxBlockValues, maxLZ4Ratio*uint64(len(block)+1)) {
		return nil, corrupt("a dictionary of %d bytes claims %d items", len(block), count)
	}
	items := variableValues()
	if c.width() > 0 {
		items = fixedValues(c.width())
	}
	if c.width()%8 != 0 && c.width() != 1 {
		return nil, corrupt("dictionary items are %d bits wide", c.width())
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	if err := c.decode(s, [][]byte{block}, int(count), AppendRange(nil, Range{0, int64(count)}), items); err != nil {
		return nil, err
	}
	return newDictionary(items), nil
}

func (p *miniBlockPage) estimateSize(src Source, items, stored float64) error {
	switch {
	case p.dictionary != nil:
		p.decodedBytes = items * (p.dictionary.itemBytes() + 4)
		return nil
	case p.values.width() > 0:
		p.decodedBytes = items * float64(p.values.width()) / 8
		return nil
	}
	p.decodedBytes = stored
	inner := p.values
	if general, ok := inner.(generalCodec); ok && len(p.chunks) > 1 {
		// Only the chunks say how well they are compressed; the first stands for all.
		fetched, err := src.Fetch([]Extent{p.extent(0)})
		if err != nil {
			return err
		}
		_, buffers, err := p.split(fetched[0], nil)
		if err != nil {
			return err
		}
		p.decodedBytes *= min(max(1, float64(general.scheme.inflatedSize(buffers[2]))/float64(len(fetched[0]))), maxLZ4Ratio)
		inner = general.inner
	}
	if _, ok := inner.(fsstCodec); ok {
		p.decodedBytes += (fsstRatio - 1) * max(0, p.decodedBytes-4*items)
	}
	return nil
}

func (p *miniBlockPage) DecodedBytes(rows Range) int64 {
	if p.rep == nil {
		return share(p.decodedBytes, rows, p.rows)
	}
	// Lists vary in length, so go by the chunks that they take up.
	first, last := p.chunksOf(rows)
	touched := p.decodedBytes * float64(last-first+1) / float64(len(p.chunks)-1)
	return share(touched, rows, p.chunks[last+1].firstRow-p.chunks[first].firstRow)
}

func (p *miniBlockPage) HeldBytes() int64 {
	const chunkBytes = 24
	return pageOverhead + int64(p.encodingSize+chunkBytes*cap(p.chunks)) + p.nesting.heldBytes() + p.dictionary.heldBytes()
}

func (p *miniBlockPage) extent(i int) Extent {
	return Extent{p.chunks[i].offset, p.chunks[i+1].offset - p.chunks[i].offset}
}

// chunksOf returns the first and last chunk that hold part of the rows.
func (p *miniBlockPage) chunksOf(rows Range) (first, last int) {
	count := len(p.chunks) - 1
	first = sort.Search(count, func(i int) bool { return p.chunks[i+1].firstRow > rows.Start })
	for last = first; last+1 < count; last++ {
		if next := p.chunks[last+1]; next.firstRow > rows.End || next.firstRow == rows.End && !next.continues {
			break
		}
	}
	return first, last
}

func (p *miniBlockPage) Read(src Source, rows []Range, out *Leaf) error {
	if err := p.nesting.check(out); err != nil {
		return err
	}
	s := out.scratch
	s.chunks, s.extents = s.chunks[:0], s.extents[:0]
	next := 0
	for _, r := range rows {
		if next > 0 && r.End < p.chunks[next].firstRow {
			continue
		}
		first, last := p.chunksOf(r)
		for next = max(next, first); next <= last; next++ {
			s.chunks, s.extents = append(s.chunks, next), append(s.extents, p.extent(next))
		}
	}
	fetched, err := src.Fetch(s.extents)
	if err != nil {
		return err
	}
	target, err := p.target(out, rows)
	if err != nil {
		return err
	}
	for i, index := range s.chunks {
		// The row before the chunk's first may still have levels in it.
		for len(rows) > 0 && rows[0].End < p.chunks[index].firstRow {
			rows = rows[1:]
		}
		if err := p.readChunk(index, fetched[i], rows, out, target); err != nil {
			return err
		}
	}
	return nil
}

// target returns where the values, or for a dictionary field the indices, go.
func (p *miniBlockPage) target(out *Leaf, rows []Range) (*values, error) {
	if p.dictionary != nil && out.values.shape == shapeDictionary {
		return out.values.indexInto(p.dictionary, p.values.width()), nil
	}
	target, err := out.plain()
	if err == nil && (target.shape == shapeVariable || p.rep != nil && target.shape == shapeFixed) {
		target.expect(share(p.decodedBytes, Range{0, int64(countRows(rows))}, p.rows))
	}
	return target, err
}

// split returns a chunk's level count and its buffers: repetition, definition, then values.
func (p *miniBlockPage) split(data []byte, buffers [][]byte) (int, [][]byte, error) {
	var sizes [2 + maxChunkBuffers]int
	at := 2
	for i, c := range [...]codec{p.rep, p.def} {
		if c != nil {
			// No chunk is shorter than eight bytes.
			sizes[i] = int(binary.LittleEndian.Uint16(data[at:]))
			at += 2
		}
	}
	if len(data) < at+p.valueBuffers*p.sizeBytes {
		return 0, nil, corrupt("a chunk is shorter than its header")
	}
	for i := range p.valueBuffers {
		sizes[2+i] = int(wordAt(data[at:], p.sizeBytes, i))
	}
	at += p.valueBuffers * p.sizeBytes
	for _, size := range sizes[:2+p.valueBuffers] {
		if at = pad8(at); size > len(data)-at {
			return 0, nil, corrupt("a chunk is shorter than its buffers")
		}
		buffers = append(buffers, data[at:at+size:at+size])
		at += size
	}
	return int(binary.LittleEndian.Uint16(data)), buffers, nil
}

func (p *miniBlockPage) readChunk(index int, data []byte, rows []Range, out *Leaf, target *values) error {
	s, n := out.scratch, int(p.chunks[index].values)
	levels, buffers, err := p.split(data, s.buffers[:0])
	if err != nil {
		return err
	}
	s.buffers = buffers
	if p.rep == nil {
		err = p.selectValues(index, rows, out)
	} else {
		err = p.selectLists(index, levels, rows, out)
	}
	if err != nil || len(s.spans) == 0 {
		return err
	}
	if p.dictionary == nil || out.values.shape == shapeDictionary {
		return p.values.decode(s, buffers[2:], n, s.spans, target)
	}
	if err := p.values.decode(s, buffers[2:], n, s.spans, s.indices.reuse(shapeFixed, p.values.width())); err != nil {
		return err
	}
	return p.dictionary.lookUp(&s.indices, target)
}

// selectValues unravels the wanted rows of a chunk without lists, and leaves
// their value slots in the scratch's spans.
func (p *miniBlockPage) selectValues(index int, rows []Range, out *Leaf) error {
	s, first, end := out.scratch, p.chunks[index].firstRow, p.chunks[index+1].firstRow
	s.spans = s.spans[:0]
	for _, r := range rows {
		if r.Start >= end {
			break
		}
		s.spans = AppendRange(s.spans, Range{max(r.Start, first) - first, min(r.End, end) - first})
	}
	def, err := decodeLevels(p.def, s, s.buffers[1:2], int(end-first), s.spans, &s.def)
	if err != nil {
		return err
	}
	return p.nesting.unravel(nil, def, countRows(s.spans), out)
}

// selectLists is selectValues for a chunk with repetition levels.
func (p *miniBlockPage) selectLists(index, levels int, rows []Range, out *Leaf) error {
	s, first, end := out.scratch, p.chunks[index].firstRow, p.chunks[index+1].firstRow
	s.levelSpans = AppendRange(s.levelSpans[:0], Range{0, int64(levels)})
	rep, err := decodeLevels(p.rep, s, s.buffers[0:1], levels, s.levelSpans, &s.rep)
	if err != nil {
		return err
	}
	def, err := decodeLevels(p.def, s, s.buffers[1:2], levels, s.levelSpans, &s.def)
	if err != nil {
		return err
	}
	// Positions only move forward: level at has slot, and started rows begin before it.
	at, slot, started, maxRep := 0, 0, first, p.nesting.maxRep()
	seek := func(row int64) {
		from := at
		switch {
		case row < first:
		case row >= end:
			at = levels
		default:
			for ; at < levels; at++ {
				if rep[at] == maxRep {
					if started == row {
						break
					}
					started++
				}
			}
		}
		slot += p.nesting.countVisible(s, def, from, at)
	}
	s.spans = s.spans[:0]
	for _, r := range rows {
		if r.Start >= end {
			break
		}
		seek(r.Start)
		from, fromSlot := at, slot
		seek(r.End)
		if err := p.nesting.unravel(rep[from:at], cut(def, from, at), at-from, out); err != nil {
			return err
		}
		s.spans = AppendRange(s.spans, Range{int64(fromSlot), int64(slot)})
	}
	if slot > int(p.chunks[index].values) {
		return corrupt("a chunk's levels describe more values than it holds")
	}
	return nil
}

// cut slices levels that may be absent.
func cut(levels []uint16, from, to int) []uint16 {
	if levels == nil {
		return nil
	}
	return levels[from:to]
}
