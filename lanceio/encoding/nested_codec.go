package encoding

import (
	"github.com/javelin/javelin/pb/enc21pb"
)

// listCodec is a fixed-size list in which some level of elements has nulls. In a
// chunk the bitmaps are buffers of their own; in a zipped value they come first.
type listCodec struct {
	dim         int
	hasValidity bool
	inner       codec // a flatCodec, a nullCodec or another listCodec
}

func newListCodec(e *enc21pb.FixedSizeList) (codec, error) {
	var inner codec
	var err error
	if nested := e.GetValues().GetFixedSizeList(); nested != nil {
		inner, err = newListCodec(nested)
	} else if isAllNull(e.GetValues()) {
		inner = nullCodec{}
	} else {
		var bits int
		bits, err = flatBits(e.GetValues())
		inner = flatCodec{bits}
	}
	if err != nil {
		return nil, err
	}
	if e.ItemsPerValue == 0 || e.ItemsPerValue > uint64(maxValueBits/max(inner.width(), elementsOf(inner))) {
		return nil, corrupt("a fixed-size list has %d elements", e.ItemsPerValue)
	}
	dim := int(e.ItemsPerValue)
	if flat, ok := inner.(flatCodec); ok && !e.HasValidity {
		return flatCodec{flat.bits * dim}, nil
	}
	return listCodec{dim, e.HasValidity, inner}, nil
}

// elementsOf counts the innermost elements of one value.
func elementsOf(c codec) int {
	if list, ok := c.(listCodec); ok {
		return list.dim * elementsOf(list.inner)
	}
	return 1
}

func (c listCodec) width() int { return c.dim * c.inner.width() }

func (c listCodec) claim(out *values, n int) (*values, error) {
	if out.shape != shapeFixedList || out.dim != c.dim {
		return nil, errTypeMismatch()
	}
	out.n += n
	return out.children[0], nil
}

func (c listCodec) decode(s *scratch, buffers [][]byte, n int, spans []Range, out *values) error {
	elements, err := c.claim(out, countRows(spans))
	if err != nil {
		return err
	}
	scaled := make([]Range, len(spans))
	for i, span := range spans {
		scaled[i] = Range{span.Start * int64(c.dim), span.End * int64(c.dim)}
	}
	if c.hasValidity {
		if len(buffers) == 0 || len(buffers[0])*8 < n*c.dim {
			return errShort("validity")
		}
		at := elements.n
		for _, span := range scaled {
			elements.valid.put(at, buffers[0], int(span.Start), int(span.Len()))
			at += int(span.Len())
		}
		buffers = buffers[1:]
	}
	if _, isFlat := c.inner.(flatCodec); isFlat && len(buffers) == 0 {
		return errShort("fixed_size_list")
	}
	return c.inner.decode(s, buffers, n*c.dim, scaled, elements)
}

func (c listCodec) decodeValue(_ *scratch, value []byte, out *values) error {
	return c.decodeZipped(value, 1, out)
}

func (c listCodec) decodeZipped(value []byte, n int, out *values) error {
	elements, err := c.claim(out, n)
	if err != nil {
		return err
	}
	n *= c.dim
	if c.hasValidity {
		if len(value)*8 < n {
			return errShort("validity")
		}
		elements.valid.put(elements.n, value, 0, n)
		value = value[(n+7)/8:]
	}
	switch inner := c.inner.(type) {
	case listCodec:
		return inner.decodeZipped(value, n, elements)
	case nullCodec:
		return elements.appendNulls(n)
	}
	if len(value)*8 < n*c.inner.width() {
		return errShort("fixed_size_list")
	}
	return elements.appendFixed(value, 0, n, c.inner.width())
}

// nullCodec stands for the elements of fixed-size lists when all of them are null.
type nullCodec struct{}

func isAllNull(e *enc21pb.CompressiveEncoding) bool {
	return e.GetConstant() != nil && e.GetConstant().Value == nil
}

func (nullCodec) width() int { return 0 }

func (nullCodec) decode(_ *scratch, _ [][]byte, _ int, spans []Range, out *values) error {
	return out.appendNulls(countRows(spans))
}

// nullElementsCodec is a page of fixed-size lists that says nothing else about them.
type nullElementsCodec struct{}

func (nullElementsCodec) width() int { return 0 }

func (nullElementsCodec) decode(_ *scratch, _ [][]byte, _ int, spans []Range, out *values) error {
	if out.shape != shapeFixedList {
		return errTypeMismatch()
	}
	n := countRows(spans)
	out.n += n
	return out.children[0].appendNulls(n * out.dim)
}

// packedCodec is a struct whose fixed-width fields lie side by side in each row.
type packedCodec struct {
	sizes []int
	row   int
}

func newPackedCodec(bits []uint64) (packedCodec, error) {
	var c packedCodec
	for _, b := range bits {
		if b == 0 || b%8 != 0 || b > uint64(maxValueBits-8*c.row) {
			return c, corrupt("a field of a packed struct is %d bits wide", b)
		}
		c.sizes = append(c.sizes, int(b/8))
		c.row += int(b / 8)
	}
	if c.row == 0 {
		return c, corrupt("a packed struct has no fields")
	}
	return c, nil
}

func (c packedCodec) width() int { return 8 * c.row }

func (c packedCodec) decode(_ *scratch, buffers [][]byte, n int, spans []Range, out *values) error {
	if len(buffers[0]) < n*c.row {
		return errShort("packed_struct")
	}
	for _, span := range spans {
		if err := c.unpack(buffers[0][int(span.Start)*c.row:int(span.End)*c.row], out); err != nil {
			return err
		}
	}
	return nil
}

func (c packedCodec) decodeValue(_ *scratch, value []byte, out *values) error {
	if len(value) != c.row {
		return errShort("packed_struct")
	}
	return c.unpack(value, out)
}

func (c packedCodec) unpack(rows []byte, out *values) error {
	if out.shape != shapePacked || len(out.children) != len(c.sizes) {
		return errTypeMismatch()
	}
	n, at := len(rows)/c.row, 0
	for field, size := range c.sizes {
		dst, err := out.children[field].extend(n, 8*size)
		if err != nil {
			return err
		}
		switch size {
		case 4:
			for i := range n {
				*(*[4]byte)(dst[4*i:]) = [4]byte(rows[i*c.row+at:])
			}
		case 8:
			for i := range n {
				*(*[8]byte)(dst[8*i:]) = [8]byte(rows[i*c.row+at:])
			}
		default:
			for i := range n {
				copy(dst[i*size:][:size], rows[i*c.row+at:])
			}
		}
		at += size
	}
	out.n += n
	return nil
}

// variablePackedCodec is a zipped struct whose variable-width fields each follow their length.
type variablePackedCodec []packedField

type packedField struct {
	codec            valueCodec
	size, lengthSize int
}

func newVariablePackedCodec(e *enc21pb.VariablePackedStruct) (valueCodec, error) {
	var c variablePackedCodec
	for _, field := range e.GetFields() {
		inner, err := compileValue(field.GetValue())
		if err != nil {
			return nil, err
		}
		bits, lengthBits := field.GetBitsPerValue(), field.GetBitsPerLength()
		if !isWordBits(lengthBits) && (bits == 0 || bits%8 != 0 || bits > maxValueBits) {
			return nil, corrupt("a field of a packed struct has no usable width")
		}
		c = append(c, packedField{inner, int(bits / 8), int(lengthBits / 8)})
	}
	return c, nil
}

func (c variablePackedCodec) decodeValue(s *scratch, value []byte, out *values) error {
	if out.shape != shapePacked || len(out.children) != len(c) {
		return errTypeMismatch()
	}
	if len(value) == 0 {
		return out.appendBlank(1)
	}
	for i, field := range c {
		if len(value) < field.lengthSize {
			return errShort("variable_packed_struct")
		}
		size := uint64(field.size) + wordAt(value, field.lengthSize, 0)
		if value = value[field.lengthSize:]; size > uint64(len(value)) {
			return errShort("variable_packed_struct")
		}
		if err := field.codec.decodeValue(s, value[:size], out.children[i]); err != nil {
			return err
		}
		value = value[size:]
	}
	out.n++
	return nil
}
