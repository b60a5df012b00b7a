package encoding

import (
	"bytes"
	"encoding/binary"

	"github.com/javelin/javelin/pb/enc21pb"
)

// constantPage has at most one value. Levels, if it needs any, place the nulls and lists.
type constantPage struct {
	rows     int64
	nesting  *nesting
	hasValue bool
	value    []byte
	rep, def []uint16
	// rowStarts has the first level of each row, then the level count. It is nil without lists.
	rowStarts []int32
}

func openConstant(src Source, info PageInfo, layout *enc21pb.ConstantLayout) (Page, error) {
	p := &constantPage{rows: info.Rows}
	var err error
	if p.nesting, err = parseNesting(layout.GetLayers()); err != nil {
		return nil, err
	}
	p.value, p.hasValue = layout.InlineValue, layout.InlineValue != nil
	if len(info.Buffers) > 3 {
		return nil, corrupt("a constant page has %d buffers", len(info.Buffers))
	}
	buffers, err := src.Fetch(info.Buffers)
	if err != nil {
		return nil, err
	}
	if len(buffers)%2 == 1 {
		if p.value, err = parseScalar(buffers[0]); err != nil {
			return nil, err
		}
		p.hasValue, buffers = true, buffers[1:]
	}
	if len(buffers) > 0 {
		if p.rep, err = decodeLevelBlock(layout.RepCompression, buffers[0], layout.NumRepValues); err != nil {
			return nil, err
		}
		if p.def, err = decodeLevelBlock(layout.DefCompression, buffers[1], layout.NumDefValues); err != nil {
			return nil, err
		}
	}
	return p, p.indexRows()
}

// parseScalar returns the bytes of a one-element Arrow array, stored as a count
// of buffers, their lengths and their bytes.
func parseScalar(stored []byte) ([]byte, error) {
	switch {
	case len(stored) >= 8 && wordAt(stored, 4, 0) == 1 && wordAt(stored, 4, 1) == uint64(len(stored)-8):
		return bytes.Clone(stored[8:]), nil
	case len(stored) >= 12 && wordAt(stored, 4, 0) == 2 && wordAt(stored, 4, 1)+wordAt(stored, 4, 2) == uint64(len(stored)-12):
		split := 12 + int(binary.LittleEndian.Uint32(stored[4:]))
		offsets, data := stored[12:split], stored[split:]
		if size := len(offsets) / 2; size == 4 || size == 8 {
			if start, end := wordAt(offsets, size, 0), wordAt(offsets, size, 1); start <= end && end <= uint64(len(data)) {
				return bytes.Clone(data[start:end]), nil
			}
		}
	}
	return nil, corrupt("the value of a constant page does not parse")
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

func (p *constantPage) indexRows() error {
	levels, rows := int(p.rows), int(p.rows)
	if maxRep := p.nesting.maxRep(); maxRep > 0 {
		p.rowStarts = make([]int32, 0, min(rows, len(p.rep))+1)
		for i, rep := range p.rep {
			if rep == maxRep {
				p.rowStarts = append(p.rowStarts, int32(i))
			}
		}
		levels, rows = len(p.rep), len(p.rowStarts)
		p.rowStarts = append(p.rowStarts, int32(levels))
	} else {
		p.rep = nil
	}
	if int64(rows) != p.rows || p.def != nil && len(p.def) != levels || len(p.rep) > maxArrayBytes {
		return corrupt("the levels of a constant page do not fit its %d rows", p.rows)
	}
	return nil
}

func (p *constantPage) levelsOf(rows Range) (from, to int) {
	if p.rowStarts == nil {
		return int(rows.Start), int(rows.End)
	}
	return int(p.rowStarts[rows.Start]), int(p.rowStarts[rows.End])
}

func (p *constantPage) DecodedBytes(rows Range) int64 {
	from, to := p.levelsOf(rows)
	return int64(to-from) * int64(max(len(p.value), 4))
}

func (p *constantPage) HeldBytes() int64 {
	return pageOverhead + int64(cap(p.value)+2*cap(p.rep)+2*cap(p.def)+4*cap(p.rowStarts)) + p.nesting.heldBytes()
}

func (p *constantPage) Read(_ Source, rows []Range, out *Leaf) error {
	if out.values.shape == shapePacked && len(out.values.children) == 0 {
		return readFieldless(countRows(rows), out)
	}
	if err := p.nesting.check(out); err != nil {
		return err
	}
	own := &out.layers[len(out.layers)-1]
	before := own.n
	for _, r := range rows {
		from, to := p.levelsOf(r)
		if err := p.nesting.unravel(cut(p.rep, from, to), cut(p.def, from, to), to-from, out); err != nil {
			return err
		}
	}
	target, err := out.plain()
	if err != nil {
		return err
	}
	n := own.n - before
	if p.hasValue {
		return target.appendRepeated(p.value, n)
	}
	if err := target.appendBlank(n); err != nil {
		return err
	}
	if p.def == nil && p.nesting.layers[len(out.layers)-1].nullFrom != 0 {
		own.valid.clearRun(before, n)
	}
	return nil
}

// readFieldless appends structs without fields. They are stored as an all-null
// page of one layer, but are never null, nor is anything above them.
func readFieldless(n int, out *Leaf) error {
	for i := range out.layers {
		if out.layers[i].list {
			return unsupported("a struct without fields inside a list")
		}
		out.layers[i].n += n
	}
	return out.values.appendBlank(n)
}

func (v *values) appendRepeated(value []byte, n int) error {
	switch {
	case v.shape == shapeVariable:
		end := int32(len(v.data))
		dst, err := v.extendData(n * len(value))
		if err != nil {
			return err
		}
		repeat(dst, value)
		ends := v.extendOffsets(n)
		for i := range ends {
			end += int32(len(value))
			ends[i] = end
		}
		return nil
	case v.shape == shapeFixed && v.bits == 1 && len(value) == 1:
		if value[0]&1 == 0 {
			v.flags.clearRun(v.n, n)
		}
		v.n += n
		v.flags.cover(v.n)
		return nil
	}
	dst, err := v.extend(n, 8*len(value))
	repeat(dst, value)
	return err
}
