package encoding

import (
	"bytes"

	"github.com/javelin/javelin/pb/enc21pb"
)

// valueCodec undoes the encoding of one value of a full-zip page.
type valueCodec interface {
	decodeValue(s *scratch, value []byte, out *values) error
}

func compileValue(e *enc21pb.CompressiveEncoding) (valueCodec, error) {
	switch c := e.GetCompression().(type) {
	case *enc21pb.CompressiveEncoding_General:
		scheme, err := schemeOf(c.General)
		if err != nil {
			return nil, err
		}
		_, err = offsetBits(c.General.GetValues())
		return generalValueCodec{scheme}, err
	case *enc21pb.CompressiveEncoding_VariablePackedStruct:
		return newVariablePackedCodec(c.VariablePackedStruct)
	}
	c, err := compile(e, inChunk)
	if err != nil {
		return nil, err
	}
	if zipped, ok := c.(valueCodec); ok {
		return zipped, nil
	}
	return nil, unsupported("encoding %s in a full-zip page", variantName(e))
}

func (c flatCodec) decodeValue(_ *scratch, value []byte, out *values) error {
	if len(value)*8 < c.bits {
		return errShort("flat")
	}
	return out.appendFixed(value, 0, 1, c.bits)
}

func (variableCodec) decodeValue(_ *scratch, value []byte, out *values) error {
	return out.appendBytes(value)
}

// fullZipPage stores, for each level, a control word and then the value if there is one.
type fullZipPage struct {
	nesting *nesting
	codec   valueCodec
	data    Extent
	// A value has either a fixed size, or a length of lengthSize bytes before it.
	valueSize, lengthSize int
	controlSize           int
	hasDef                bool
	defBits               uint32
	// rowStarts is nil when all rows are equally long. Its entries are startSize bytes.
	rowStarts    []byte
	startSize    int
	expansion    float64
	encodingSize int
}

func openFullZip(src Source, info PageInfo, layout *enc21pb.FullZipLayout) (Page, error) {
	p := &fullZipPage{defBits: layout.GetBitsDef(), hasDef: layout.GetBitsDef() > 0, expansion: 1, encodingSize: len(info.Encoding)}
	var err error
	if p.nesting, err = parseNesting(layout.GetLayers()); err != nil {
		return nil, err
	}
	if p.codec, err = compileValue(layout.ValueCompression); err != nil {
		return nil, err
	}
	if p.data, err = info.buffer(0); err != nil {
		return nil, err
	}
	if layout.BitsRep > 16 || layout.BitsDef > 16 || (layout.BitsRep > 0) != (p.nesting.maxRep() > 0) {
		return nil, corrupt("the page's control words do not fit its nesting")
	}
	if p.controlSize = int(layout.BitsRep+layout.BitsDef+7) / 8; p.controlSize == 3 {
		p.controlSize = 4
	}
	p.valueSize, p.lengthSize = int(layout.GetBitsPerValue()/8), int(layout.GetBitsPerOffset()/8)
	if !isWordBits(uint64(layout.GetBitsPerOffset())) && (p.valueSize == 0 || layout.GetBitsPerValue()%8 != 0) {
		return nil, corrupt("the page's values have no usable width")
	}
	if p.lengthSize == 0 && layout.BitsRep == 0 {
		if p.data.Len/int64(p.controlSize+p.valueSize) < info.Rows {
			return nil, errShort("full-zip")
		}
		return p, nil
	}
	if err := p.loadRowStarts(src, info); err != nil {
		return nil, err
	}
	return p, p.estimateExpansion(src, info.Rows)
}

func (p *fullZipPage) loadRowStarts(src Source, info PageInfo) error {
	tables, err := info.load(src, 1)
	if err != nil {
		return err
	}
	p.rowStarts = bytes.Clone(tables[0])
	if p.startSize = int(int64(len(p.rowStarts)) / (info.Rows + 1)); !isWordBits(8 * uint64(p.startSize)) {
		return corrupt("a row index of %d bytes does not fit %d rows", len(p.rowStarts), info.Rows)
	}
	var previous uint64
	for i := range int(info.Rows) + 1 {
		start := wordAt(p.rowStarts, p.startSize, i)
		if start < previous || start > uint64(p.data.Len) {
			return errBadOffsets()
		}
		previous = start
	}
	return nil
}

// estimateExpansion judges compressed values by those that open a few rows.
func (p *fullZipPage) estimateExpansion(src Source, rows int64) error {
	switch c := p.codec.(type) {
	case fsstCodec:
		p.expansion = fsstRatio
	case generalValueCodec:
		const samples, prefixBytes = 8, 12
		header := p.controlSize + p.lengthSize
		var extents []Extent
		for row := int64(0); row < rows; row += rows/samples + 1 {
			if extent := p.extent(Range{row, row + 1}); extent.Len >= int64(header+prefixBytes) {
				extents = append(extents, Extent{extent.Off, int64(header + prefixBytes)})
			}
		}
		fetched, err := src.Fetch(extents)
		if err != nil {
			return err
		}
		stored, inflated := 1.0, 1.0
		for _, row := range fetched {
			if _, def := p.control(row); def == 0 {
				stored += float64(wordAt(row[p.controlSize:], p.lengthSize, 0))
				inflated += float64(c.scheme.inflatedSize(row[header:]))
			}
		}
		p.expansion = min(max(1, inflated/stored), maxZstdRatio)
	}
	return nil
}

func (p *fullZipPage) control(data []byte) (rep, def uint16) {
	word := wordAt(data, p.controlSize, 0)
	return uint16(word >> p.defBits), uint16(word & (1<<p.defBits - 1))
}

func (p *fullZipPage) extent(rows Range) Extent {
	if p.rowStarts == nil {
		stride := int64(p.controlSize + p.valueSize)
		return Extent{p.data.Off + rows.Start*stride, rows.Len() * stride}
	}
	start := wordAt(p.rowStarts, p.startSize, int(rows.Start))
	return Extent{p.data.Off + int64(start), int64(wordAt(p.rowStarts, p.startSize, int(rows.End)) - start)}
}

func (p *fullZipPage) DecodedBytes(rows Range) int64 {
	return int64(float64(p.extent(rows).Len) * p.expansion)
}

func (p *fullZipPage) HeldBytes() int64 {
	return pageOverhead + int64(p.encodingSize+cap(p.rowStarts)) + p.nesting.heldBytes()
}

func (p *fullZipPage) Read(src Source, rows []Range, out *Leaf) error {
	if err := p.nesting.check(out); err != nil {
		return err
	}
	target, err := out.plain()
	if err != nil {
		return err
	}
	s := out.scratch
	if flat, ok := p.codec.(flatCodec); ok && p.controlSize == 0 && flat.bits == 8*p.valueSize {
		if err := readFlat(src, s, p.data, flat.bits, rows, target); err != nil {
			return err
		}
		return p.nesting.unravel(nil, nil, countRows(rows), out)
	}
	s.extents = s.extents[:0]
	var size int64
	for _, r := range rows {
		s.extents = append(s.extents, p.extent(r))
		size += p.DecodedBytes(r)
	}
	fetched, err := src.Fetch(s.extents)
	if err != nil {
		return err
	}
	if target.shape == shapeVariable {
		target.expect(size)
	}
	for _, data := range fetched {
		if err := p.unzip(data, out, target); err != nil {
			return err
		}
	}
	return nil
}

func (p *fullZipPage) unzip(data []byte, out *Leaf, target *values) error {
	s := out.scratch
	reps, defs := s.zippedRep[:0], s.zippedDef[:0]
	for len(data) > 0 {
		if len(data) < p.controlSize {
			return errShort("full-zip")
		}
		rep, def := p.control(data)
		reps, defs, data = append(reps, rep), append(defs, def), data[p.controlSize:]
		if def > p.nesting.maxVisible {
			continue
		}
		if def > 0 && p.lengthSize > 0 {
			if err := target.appendBlank(1); err != nil {
				return err
			}
			continue
		}
		if len(data) < p.lengthSize {
			return errShort("full-zip")
		}
		size := uint64(p.valueSize) + wordAt(data, p.lengthSize, 0)
		if data = data[p.lengthSize:]; size > uint64(len(data)) {
			return errShort("full-zip")
		}
		if err := p.codec.decodeValue(s, data[:size], target); err != nil {
			return err
		}
		data = data[size:]
	}
	s.zippedRep, s.zippedDef = reps, defs
	if !p.hasDef {
		defs = nil
	}
	return p.nesting.unravel(reps, defs, len(reps), out)
}

// readFlat appends rows of an uncompressed array of fixed-width values, which
// the caller has checked that buffer holds.
func readFlat(src Source, s *scratch, buffer Extent, bits int, rows []Range, out *values) error {
	width := int64(bits)
	s.extents = s.extents[:0]
	for _, r := range rows {
		first := r.Start * width / 8
		s.extents = append(s.extents, Extent{buffer.Off + first, (r.End*width+7)/8 - first})
	}
	if len(rows) == 1 && bits%8 == 0 && !out.holdsFlags() {
		dst, err := out.extend(countRows(rows), bits)
		if err != nil {
			return err
		}
		return src.ReadAt(dst, s.extents[0].Off)
	}
	fetched, err := src.Fetch(s.extents)
	if err != nil {
		return err
	}
	for i, r := range rows {
		if err := out.appendFixed(fetched[i], int(r.Start*width%8), int(r.Len()), bits); err != nil {
			return err
		}
	}
	return nil
}
