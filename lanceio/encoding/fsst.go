package encoding

import (
	"encoding/binary"
)

const (
	fsstMagic  = 0x46535354
	fsstEscape = 255
	// fsstRatio is the compression to expect when estimating sizes.
	fsstRatio = 3
)

// symbolTable is an FSST table: each code stands for up to eight bytes. A nil
// table means that the values were stored as they are.
type symbolTable struct {
	symbols [256]uint64
	lengths [256]uint8
}

func parseSymbols(table []byte) (*symbolTable, error) {
	if len(table) < 8 || binary.LittleEndian.Uint32(table[4:]) != fsstMagic {
		return nil, corrupt("the FSST symbol table has a bad header")
	}
	if table[3]&1 == 0 {
		return nil, nil
	}
	n := int(table[0])
	if table = table[8:]; len(table) < 9*n {
		return nil, corrupt("the FSST symbol table is cut off")
	}
	t := &symbolTable{}
	for i := range n {
		t.symbols[i], t.lengths[i] = binary.LittleEndian.Uint64(table[8*i:]), table[8*n+i]
		if t.lengths[i] > 8 {
			return nil, corrupt("an FSST symbol is %d bytes long", t.lengths[i])
		}
	}
	return t, nil
}

// expand appends the values that coded holds.
func (t *symbolTable) expand(s *scratch, coded, out *values) error {
	if out.shape != shapeVariable {
		return errTypeMismatch()
	}
	// Working in pieces keeps the worst case of eight bytes a code small, and in cache.
	const pieceBytes = 4 << 10
	for first := 0; first < coded.n; {
		last := first + 1
		for last < coded.n && coded.offsets[last]-coded.offsets[first] < pieceBytes {
			last++
		}
		if err := t.expandPiece(s, coded.data, coded.offsets[first:last+1], out); err != nil {
			return err
		}
		first = last
	}
	return nil
}

// expandPiece runs through the codes without regard to where values end, which
// would be a branch that no processor predicts, and looks the ends up afterwards.
func (t *symbolTable) expandPiece(s *scratch, data []byte, offsets []int32, out *values) error {
	first := offsets[0]
	codes := data[first:offsets[len(offsets)-1]]
	if len(codes) > maxArrayBytes/8 {
		return errTooLarge()
	}
	s.expanded, s.positions = resize(s.expanded, 8*len(codes)+8), resize(s.positions, len(codes)+1)
	size := t.expandCodes(s.expanded, codes, s.positions)
	base := int32(len(out.data))
	dst, err := out.extendData(size)
	if err != nil {
		return err
	}
	copy(dst, s.expanded)
	ends := out.extendOffsets(len(offsets) - 1)
	for i, offset := range offsets[1:] {
		ends[i] = base + s.positions[offset-first]
	}
	return nil
}

// expandCodes records in positions how much output precedes each code, and the total.
func (t *symbolTable) expandCodes(dst, codes []byte, positions []int32) int {
	at := 0
	positions = positions[:len(codes)+1]
	for i := 0; i < len(codes); i++ {
		code := codes[i]
		positions[i] = int32(at)
		if code != fsstEscape {
			binary.LittleEndian.PutUint64(dst[at:at+8:at+8], t.symbols[code])
			at += int(t.lengths[code])
		} else if i+1 < len(codes) {
			i++
			positions[i], dst[at] = int32(at), codes[i]
			at++
		}
	}
	positions[len(codes)] = int32(at)
	return at
}

type fsstCodec struct {
	table *symbolTable
	inner variableCodec
}

func (fsstCodec) width() int { return 0 }

func (c fsstCodec) decode(s *scratch, buffers [][]byte, n int, spans []Range, out *values) error {
	if c.table == nil {
		return c.inner.decode(s, buffers, n, spans, out)
	}
	if err := c.inner.decode(s, buffers, n, spans, s.coded.reuse(shapeVariable, 0)); err != nil {
		return err
	}
	return c.table.expand(s, &s.coded, out)
}

func (c fsstCodec) decodeValue(s *scratch, value []byte, out *values) error {
	if c.table == nil || out.shape != shapeVariable {
		return out.appendBytes(value)
	}
	if len(value) > maxArrayBytes/8 {
		return errTooLarge()
	}
	s.expanded = resize(s.expanded, 8*len(value)+fourSymbols)
	return out.appendBytes(s.expanded[:c.table.expandValue(s.expanded, value)])
}

// expandValue is expandCodes for one long value, four codes at a time.
func (t *symbolTable) expandValue(dst, codes []byte) int {
	at := 0
	for len(codes) > 0 {
		if len(codes) >= 4 {
			if four := binary.LittleEndian.Uint32(codes); !hasEscape(four) {
				at += t.expandFour((*[fourSymbols]byte)(dst[at:]), four)
				codes = codes[4:]
				continue
			}
		}
		if code := codes[0]; code != fsstEscape {
			binary.LittleEndian.PutUint64(dst[at:], t.symbols[code])
			at += int(t.lengths[code])
		} else if len(codes) > 1 {
			codes = codes[1:]
			dst[at] = codes[0]
			at++
		}
		codes = codes[1:]
	}
	return at
}

// fourSymbols is room for four symbols, rounded up so that masks replace bounds checks.
const fourSymbols = 40

func hasEscape(four uint32) bool { return (^four-0x01010101)&four&0x80808080 != 0 }

func (t *symbolTable) expandFour(dst *[fourSymbols]byte, four uint32) int {
	a, b, c, d := byte(four), byte(four>>8), byte(four>>16), byte(four>>24)
	second := int(t.lengths[a])
	third := second + int(t.lengths[b])
	fourth := third + int(t.lengths[c])
	binary.LittleEndian.PutUint64(dst[:], t.symbols[a])
	binary.LittleEndian.PutUint64(dst[second&31:], t.symbols[b])
	binary.LittleEndian.PutUint64(dst[third&31:], t.symbols[c])
	binary.LittleEndian.PutUint64(dst[fourth&31:], t.symbols[d])
	return fourth + int(t.lengths[d])
}
