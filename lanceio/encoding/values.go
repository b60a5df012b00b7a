package encoding

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// maxReserved bounds the room made on the strength of an estimate alone.
const maxReserved = 16 << 20

type shape uint8

const (
	shapeNull       shape = iota
	shapeFixed            // bits each, in data; booleans are in flags
	shapeVariable         // offsets into data
	shapeFixedList        // dim elements each, in children[0]
	shapePacked           // one child per field
	shapeDictionary       // runs
	shapeOffsets          // offsets into the items of a list, which lie in another column
)

// values is a growing array, shaped like the Arrow array that it will become.
type values struct {
	shape    shape
	recycles bool // data and offsets come from the recycler
	n        int
	valid    bitmap
	bits     int
	dim      int
	data     []byte
	flags    bitmap
	offsets  []int32
	children []*values
	runs     []dictionaryRun
	items    []Range // of a list: the rows of the item column that offsets count
}

func fixedValues(bits int) *values { return &values{shape: shapeFixed, bits: bits} }
func variableValues() *values      { return &values{shape: shapeVariable, offsets: []int32{0}} }

// init shapes v for a type, with room for about n values.
func (v *values) init(dt arrow.DataType, n int) error {
	addChild := func(dt arrow.DataType, n int) error {
		v.children = append(v.children, &values{recycles: v.recycles})
		return v.children[len(v.children)-1].init(dt, n)
	}
	n = min(n, maxReserved)
	switch t := dt.(type) {
	case arrow.ExtensionType:
		return v.init(t.StorageType(), n)
	case *arrow.NullType:
		v.shape = shapeNull
	case *arrow.StringType, *arrow.BinaryType, *arrow.LargeStringType, *arrow.LargeBinaryType:
		v.shape, v.offsets = shapeVariable, append(reserveIn(v, v.offsets, min(n, maxReserved/4)+1), 0)
	case *arrow.ListType, *arrow.LargeListType, *arrow.MapType:
		v.shape, v.offsets = shapeOffsets, make([]int32, 1, min(n, maxReserved/4)+1)
	case *arrow.FixedSizeListType:
		v.shape, v.dim = shapeFixedList, int(t.Len())
		return addChild(t.Elem(), n*v.dim)
	case *arrow.StructType:
		v.shape = shapePacked
		for _, field := range t.Fields() {
			if err := addChild(field.Type, n); err != nil {
				return err
			}
		}
	case *arrow.DictionaryType:
		v.shape = shapeDictionary
	case arrow.FixedWidthDataType:
		v.shape, v.bits = shapeFixed, t.BitWidth()
		v.data = reserveIn(v, v.data, min(n*(v.bits/8), maxReserved))
	default:
		return unsupported("type %s", dt)
	}
	return nil
}

// reuse empties scratch values and gives them a shape without children.
func (v *values) reuse(s shape, bits int) *values {
	v.shape, v.bits, v.n = s, bits, 0
	v.valid, v.flags, v.data, v.offsets = v.valid[:0], v.flags[:0], v.data[:0], append(v.offsets[:0], 0)
	return v
}

// claim counts n more values of the given width. It returns the innermost
// values, which are to hold them, and the index there of the first.
func (v *values) claim(n, bits int) (inner *values, at int, err error) {
	if bits > 0 && n > 8*maxArrayBytes/bits {
		return nil, 0, errTooLarge()
	}
	for v.shape == shapeFixedList && v.dim > 0 && bits%v.dim == 0 {
		v.n += n
		v, n, bits = v.children[0], n*v.dim, bits/v.dim
	}
	if v.shape != shapeFixed || v.bits != bits {
		return nil, 0, errTypeMismatch()
	}
	v.n += n
	return v, v.n - n, nil
}

// extend adds n values of the given width and returns their bytes to be filled.
func (v *values) extend(n, bits int) ([]byte, error) {
	inner, _, err := v.claim(n, bits)
	if err != nil {
		return nil, err
	}
	if inner.bits%8 != 0 {
		return nil, errTypeMismatch()
	}
	return inner.extendData(n * (bits / 8))
}

func (v *values) extendData(size int) ([]byte, error) {
	old := len(v.data)
	if size > maxArrayBytes-old {
		return nil, errTooLarge()
	}
	v.data = reserveIn(v, v.data, size)[:old+size]
	return v.data[old:], nil
}

// holdsFlags reports whether the innermost values are booleans.
func (v *values) holdsFlags() bool {
	for v.shape == shapeFixedList {
		v = v.children[0]
	}
	return v.shape == shapeFixed && v.bits == 1
}

// appendFixed copies n values of the given width, starting at bit from of src.
func (v *values) appendFixed(src []byte, from, n, bits int) error {
	inner, at, err := v.claim(n, bits)
	if err != nil {
		return err
	}
	if inner.bits == 1 {
		inner.flags.put(at, src, from, n*bits)
		return nil
	}
	dst, err := inner.extendData(n * (bits / 8))
	copy(dst, src[from/8:])
	return err
}

// appendBytes adds one variable-width value.
func (v *values) appendBytes(value []byte) error {
	if v.shape != shapeVariable {
		return errTypeMismatch()
	}
	dst, err := v.extendData(len(value))
	copy(dst, value)
	v.endValue()
	return err
}

func (v *values) endValue() {
	v.offsets = append(v.offsets, int32(len(v.data)))
	v.n++
}

// extendOffsets adds n variable-width values and returns their end offsets to be filled.
func (v *values) extendOffsets(n int) []int32 {
	old := len(v.offsets)
	v.offsets = reserveIn(v, v.offsets, n)[:old+n]
	v.n += n
	return v.offsets[old:]
}

// appendBlank adds n zero or empty values, to stand under nulls.
func (v *values) appendBlank(n int) error {
	if n > maxArrayBytes {
		return errTooLarge()
	}
	switch v.shape {
	case shapeFixed:
		if v.bits == 1 {
			v.flags.clearRun(v.n, n)
			break
		}
		dst, err := v.extend(n, v.bits)
		clear(dst)
		return err
	case shapeVariable, shapeOffsets:
		last := v.offsets[v.n]
		ends := v.extendOffsets(n)
		for i := range ends {
			ends[i] = last
		}
		return nil
	case shapeFixedList, shapePacked:
		each := 1
		if v.shape == shapeFixedList {
			each = v.dim
		}
		for _, child := range v.children {
			if err := child.appendBlank(n * each); err != nil {
				return err
			}
		}
	case shapeDictionary:
		return errTypeMismatch()
	}
	v.n += n
	return nil
}

func (v *values) appendNulls(n int) error {
	if err := v.appendBlank(n); err != nil {
		return err
	}
	v.valid.clearRun(v.n-n, n)
	return nil
}

func (v *values) bytesAt(i int) []byte {
	if v.shape == shapeVariable {
		return v.data[v.offsets[i]:v.offsets[i+1]]
	}
	return v.data[i*(v.bits/8):][:v.bits/8]
}

func (v *values) heldBytes() int64 {
	if v == nil {
		return 0
	}
	const structBytes = 208
	size := int64(structBytes + cap(v.valid) + cap(v.data) + cap(v.flags) + 4*cap(v.offsets))
	for _, child := range v.children {
		size += child.heldBytes()
	}
	return size
}

// expect makes room for about size more bytes of data.
func (v *values) expect(size int64) {
	v.data = reserveIn(v, v.data, int(min(size+size/16+shortBytes, maxReserved)))
}
