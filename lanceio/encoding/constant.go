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
	rep, def levelBlock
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
	buffers := info.Buffers
	if len(buffers)%2 == 1 {
		scalar, err := info.load(src, 0)
		if err != nil {
			return nil, err
		}
		if p.value, err = parseScalar(scalar[0]); err != nil {
			return nil, err
		}
		p.hasValue, buffers = true, buffers[1:]
	}
	if len(buffers) > 0 {
		if p.rep, err = openLevelBlock(src, layout.RepCompression, buffers[0], layout.NumRepValues); err != nil {
			return nil, err
		}
		if p.def, err = openLevelBlock(src, layout.DefCompression, buffers[1], layout.NumDefValues); err != nil {
			return nil, err
		}
	}
	return p, p.indexRows(src)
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

func (p *constantPage) indexRows(src Source) error {
	levels, rows := int(p.rows), int(p.rows)
	if maxRep := p.nesting.maxRep(); maxRep > 0 {
		levels = p.rep.count
		p.rowStarts = make([]int32, 0, min(rows, levels)+1)
		for from := 0; from < levels && len(p.rowStarts) <= rows; from += maxHeldLevels {
			window, err := p.rep.read(src, from, min(from+maxHeldLevels, levels))
			if err != nil {
				return err
			}
			for i, rep := range window {
				if rep == maxRep {
					p.rowStarts = append(p.rowStarts, int32(from+i))
				}
			}
		}
		rows = len(p.rowStarts)
		p.rowStarts = append(p.rowStarts, int32(levels))
	} else {
		p.rep = levelBlock{}
	}
	if int64(rows) != p.rows || p.def.count > 0 && p.def.count != levels {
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
	return pageOverhead + int64(cap(p.value)+2*cap(p.rep.held)+2*cap(p.def.held)+4*cap(p.rowStarts)) + p.nesting.heldBytes()
}

func (p *constantPage) Read(src Source, rows []Range, out *Leaf) error {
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
		rep, err := p.rep.read(src, from, to)
		if err != nil {
			return err
		}
		def, err := p.def.read(src, from, to)
		if err != nil {
			return err
		}
		if err := p.nesting.unravel(rep, def, to-from, out); err != nil {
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
	if p.def.count == 0 && p.nesting.layers[len(out.layers)-1].nullFrom != 0 {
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
