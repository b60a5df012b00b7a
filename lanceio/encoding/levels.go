package encoding

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/pb/enc21pb"
)

// nesting gives the repetition and definition levels of one page their meaning.
type nesting struct {
	layers []layerKind // outermost first
	// startOf gives, for a repetition level, the first layer that gains a slot.
	startOf []int
	// gaps gives, for a definition level, where the path to the value breaks off.
	gaps []gap
	// maxVisible is the highest definition level that has a value slot.
	maxVisible uint16
}

type layerKind struct {
	list bool
	// nullFrom is the definition level that makes this layer null, or 0 if none does.
	nullFrom uint16
}

type gap struct {
	layer int
	empty bool
}

const maxLayers = 256

func parseNesting(layers []enc21pb.RepDefLayer) (*nesting, error) {
	count := len(layers)
	if count == 0 || count > maxLayers {
		return nil, corrupt("the page has %d layers of nesting", count)
	}
	n := &nesting{layers: make([]layerKind, count), gaps: []gap{{layer: count}}}
	for i, kind := range layers {
		at := count - 1 - i
		var nullable, emptyable bool
		layer := &n.layers[at]
		switch kind {
		case enc21pb.RepDefLayer_REPDEF_ALL_VALID_ITEM:
		case enc21pb.RepDefLayer_REPDEF_NULLABLE_ITEM:
			nullable = true
		case enc21pb.RepDefLayer_REPDEF_ALL_VALID_LIST:
			layer.list = true
		case enc21pb.RepDefLayer_REPDEF_NULLABLE_LIST:
			layer.list, nullable = true, true
		case enc21pb.RepDefLayer_REPDEF_EMPTYABLE_LIST:
			layer.list, emptyable = true, true
		case enc21pb.RepDefLayer_REPDEF_NULL_AND_EMPTY_LIST:
			layer.list, nullable, emptyable = true, true, true
		default:
			return nil, unsupported("nesting layer %s", kind)
		}
		if layer.list {
			n.startOf = append(n.startOf, at+1)
		}
		if nullable {
			layer.nullFrom = uint16(len(n.gaps))
			n.gaps = append(n.gaps, gap{layer: at})
		}
		if emptyable {
			n.gaps = append(n.gaps, gap{layer: at, empty: true})
		}
		if len(n.startOf) == 0 {
			n.maxVisible = uint16(len(n.gaps) - 1)
		}
	}
	n.startOf = append(n.startOf, 0)
	return n, nil
}

// maxRep is the repetition level that starts a row; 0 if there are no lists.
func (n *nesting) maxRep() uint16 { return uint16(len(n.startOf) - 1) }

func (n *nesting) heldBytes() int64 {
	return int64(4*cap(n.layers) + 8*cap(n.startOf) + 16*cap(n.gaps))
}

func (n *nesting) check(out *Leaf) error {
	if len(n.layers) != len(out.layers) {
		return errTypeMismatch()
	}
	for i, layer := range n.layers {
		if layer.list != out.layers[i].list {
			return errTypeMismatch()
		}
	}
	return nil
}

// countVisible counts the value slots among some levels. Without def, each has one.
func (n *nesting) countVisible(s *scratch, def []uint16, from, to int) (slots int) {
	if def == nil {
		return to - from
	}
	s.visible = packBelow(s.visible, def[from:to], n.maxVisible+1)
	for _, word := range view[uint64](s.visible) {
		slots += bits.OnesCount64(word)
	}
	return slots
}

// unravel adds count levels to the layers of out. rep or def is nil if the page has none.
func (n *nesting) unravel(rep, def []uint16, count int, out *Leaf) error {
	if n.maxRep() == 0 {
		n.addSlots(0, len(n.layers), def, count, out)
		return nil
	}
	if len(rep) != count {
		return corrupt("the page has lists but no repetition levels")
	}
	layers := out.layers
	if layers[0].n == 0 && count > 0 && rep[0] != n.maxRep() {
		return corrupt("the first level does not start a row")
	}
	var err error
	if n.maxRep() == 1 {
		n.unravelOneList(rep, def, out)
	} else {
		err = n.unravelLists(rep, def, out)
	}
	for at := range layers {
		if layers[at].n > maxArrayBytes {
			return errTooLarge()
		}
	}
	return err
}

func errBadLevels() error {
	return corrupt("a repetition or definition level has no meaning in its page")
}

// unravelOneList works on bitmaps of the levels that start a row and of those that
// have a value slot, since branching on levels is slow: list lengths are unpredictable.
func (n *nesting) unravelOneList(rep, def []uint16, out *Leaf) {
	s, inside := out.scratch, n.startOf[0]
	list, firstSlot := &out.layers[inside-1], out.layers[inside].n
	s.continuing = packBelow(s.continuing, rep, 1)
	if def != nil {
		s.visible = packBelow(s.visible, def, n.maxVisible+1)
	}
	old, slots := len(list.offsets), 0
	offsets := list.offsets
	for at := 0; at < len(rep); at += 64 {
		all := lowBits(min(len(rep)-at, 64))
		visible := all
		if def != nil {
			visible &= wordAt(s.visible, 8, at/64)
		}
		for starts := all &^ wordAt(s.continuing, 8, at/64); starts != 0; starts &= starts - 1 {
			offsets = append(offsets, int32(firstSlot+slots+bits.OnesCount64(visible&(starts&-starts-1))))
		}
		slots += bits.OnesCount64(visible)
	}
	list.offsets = offsets

	var rowDef, slotDef []uint16
	isNullable := func(layer layerKind) bool { return layer.nullFrom != 0 }
	if def != nil && slices.ContainsFunc(n.layers[:inside], isNullable) {
		s.rowDef = pickLevels(s.rowDef, def, s.continuing, false)
		rowDef = s.rowDef
		if empty := slices.IndexFunc(n.gaps, func(g gap) bool { return g.empty }); empty >= 0 {
			for i, d := range rowDef {
				if d == uint16(empty) {
					d = 0
				}
				rowDef[i] = d
			}
		}
	}
	if def != nil && slices.ContainsFunc(n.layers[inside:], isNullable) {
		s.slotDef = pickLevels(s.slotDef, def, s.visible, true)
		slotDef = s.slotDef
	}
	n.addSlots(0, inside, rowDef, len(offsets)-old, out)
	n.addSlots(inside, len(n.layers), slotDef, slots, out)
}

// pickLevels returns, in dst, the levels whose bit in marks is as wanted.
func pickLevels(dst, levels []uint16, marks []byte, want bool) []uint16 {
	dst = reserve(dst[:0], len(levels))
	for at := 0; at < len(levels); at += 64 {
		picked := wordAt(marks, 8, at/64)
		if !want {
			picked = ^picked
		}
		for picked &= lowBits(min(len(levels)-at, 64)); picked != 0; picked &= picked - 1 {
			dst = append(dst, levels[at+bits.TrailingZeros64(picked)])
		}
	}
	return dst
}

func (n *nesting) unravelLists(rep, def []uint16, out *Leaf) error {
	layers, count := out.layers, len(rep)
	innermost := layers[n.startOf[0]:]
	for i := 0; i < count; {
		r, d := rep[i], uint16(0)
		if def != nil {
			d = def[i]
		}
		if int(r) >= len(n.startOf) || int(d) >= len(n.gaps) || n.gaps[d].layer < n.startOf[r] {
			return errBadLevels()
		}
		gap := n.gaps[d]
		for at := n.startOf[r]; at < len(layers); at++ {
			layer := &layers[at]
			if at >= gap.layer && !gap.empty && n.layers[at].nullFrom != 0 {
				layer.valid.clear(layer.n)
			}
			layer.n++
			if layer.list {
				layer.offsets = append(reserve(layer.offsets, 1), int32(layers[at+1].n))
				if at >= gap.layer {
					break
				}
			}
		}
		// Most levels only add a present value to the innermost list.
		i++
		from := i
		if def == nil {
			for i < count && rep[i] == 0 {
				i++
			}
		} else {
			for i < count && rep[i]|def[i] == 0 {
				i++
			}
		}
		for at := range innermost {
			innermost[at].n += i - from
		}
	}
	return nil
}

// addSlots gives the layers from first up to end one slot for each of count levels.
func (n *nesting) addSlots(first, end int, def []uint16, count int, out *Leaf) {
	for at := first; at < end; at++ {
		layer, kind := &out.layers[at], n.layers[at]
		if def != nil && kind.nullFrom != 0 {
			out.scratch.packedBits = packBelow(out.scratch.packedBits, def, kind.nullFrom)
			layer.valid.put(layer.n, out.scratch.packedBits, 0, count)
		}
		layer.n += count
	}
}

// packBelow returns a bit for each level, set if the level is under limit,
// and padded with zeros to whole 64-bit words.
func packBelow(dst []byte, levels []uint16, limit uint16) []byte {
	const (
		ones   = 0x0001_0001_0001_0001
		tops   = ones << 15
		gather = 1<<45 | 1<<30 | 1<<15 | 1 // brings the four top bits together at bit 60
	)
	dst = resize(dst, pad8((len(levels)+7)/8))
	clear(dst[len(levels)/8:])
	raw, bias := arrow.GetBytes(levels), uint64(0x8000-limit)*ones
	for i := range len(levels) / 8 {
		eight := raw[16*i:][:16]
		low := (binary.LittleEndian.Uint64(eight) + bias) & tops * gather >> 60
		high := (binary.LittleEndian.Uint64(eight[8:]) + bias) & tops * gather >> 60
		dst[i] = ^byte(low | high<<4)
	}
	for i, level := range levels[len(levels)&^7:] {
		if level < limit {
			dst[len(levels)/8] |= 1 << i
		}
	}
	return dst
}
