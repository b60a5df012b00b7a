package vector

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/pb/indexpb"
)

// A format is the way in which vectors are stored. In memory they are float32,
// except that under Hamming the floats are only a vessel for whole 64-bit words.
type format struct {
	element indexpb.Tensor_DataType
	length  int
	bits    bool
}

var elementTypes = map[indexpb.Tensor_DataType]arrow.FixedWidthDataType{
	indexpb.Tensor_BFLOAT16: &arrow.FixedSizeBinaryType{ByteWidth: 2},
	indexpb.Tensor_FLOAT16:  &arrow.Float16Type{},
	indexpb.Tensor_FLOAT32:  &arrow.Float32Type{},
	indexpb.Tensor_FLOAT64:  &arrow.Float64Type{},
	indexpb.Tensor_UINT8:    &arrow.Uint8Type{},
}

// dim returns the floats that a vector takes in memory.
func (f format) dim() int {
	if f.bits {
		return (f.length + 7) / 8 * 2
	}
	return f.length
}

func (f format) storedBytes() int { return f.length * elementTypes[f.element].Bytes() }

// floats converts stored vectors. The result may share their memory.
func (f format) floats(stored []byte) []float32 {
	if f.element == indexpb.Tensor_FLOAT32 {
		return arrow.GetData[float32](stored)
	}
	rows := len(stored) / f.storedBytes()
	values := make([]float32, rows*f.dim())
	switch {
	case f.bits:
		for i := range rows {
			copy(arrow.GetBytes(values[i*f.dim():]), stored[i*f.length:][:f.length])
		}
	case f.element == indexpb.Tensor_UINT8:
		for i, x := range stored {
			values[i] = float32(x)
		}
	case f.element == indexpb.Tensor_FLOAT64:
		for i, x := range arrow.GetData[float64](stored) {
			values[i] = float32(x)
		}
	case f.element == indexpb.Tensor_FLOAT16:
		for i, x := range arrow.GetData[uint16](stored) {
			values[i] = fromHalf(x)
		}
	default:
		for i, x := range arrow.GetData[uint16](stored) {
			values[i] = math.Float32frombits(uint32(x) << 16)
		}
	}
	return values
}

// stored is the inverse of floats, for the formats that indexes are written in.
func (f format) stored(values []float32) []byte {
	if f.element == indexpb.Tensor_FLOAT32 {
		return arrow.GetBytes(values)
	}
	rows := len(values) / f.dim()
	stored := make([]byte, rows*f.storedBytes())
	switch {
	case f.bits:
		for i := range rows {
			copy(stored[i*f.length:][:f.length], arrow.GetBytes(values[i*f.dim():]))
		}
	case f.element == indexpb.Tensor_FLOAT64:
		for i, wide := 0, arrow.GetData[float64](stored); i < len(wide); i++ {
			wide[i] = float64(values[i])
		}
	default:
		for i, halves := 0, arrow.GetData[uint16](stored); i < len(halves); i++ {
			halves[i] = toHalf(values[i])
		}
	}
	return stored
}

// A half's exponent and fraction, moved into a float32's places, are its value
// times 2^-112, subnormal numbers included.
const halfBias = 0x1p112

func fromHalf(half uint16) float32 {
	sign, rest := uint32(half&0x8000)<<16, uint32(half&0x7fff)<<13
	if half&0x7c00 == 0x7c00 {
		return math.Float32frombits(sign | rest | 0x7f800000)
	}
	return math.Float32frombits(sign|rest) * halfBias
}

// toHalf rounds a finite value, and saturates.
func toHalf(x float32) uint16 {
	const largest = 0x7bff
	bits := math.Float32bits(x / halfBias)
	return uint16(bits>>16&0x8000 | min((bits&0x7fffffff+1<<12)>>13, largest))
}

func (f format) tensor(values []float32) *indexpb.Tensor {
	return &indexpb.Tensor{DataType: f.element, Shape: []uint32{uint32(len(values) / f.dim()), uint32(f.length)}, Data: f.stored(values)}
}

// rounded returns values as they will read back.
func (f format) rounded(values []float32) []float32 { return f.floats(f.stored(values)) }

// widthOf returns the bytes of a fixed-width value, or of a fixed-size list of them.
func widthOf(t arrow.DataType) int {
	if list, ok := t.(*arrow.FixedSizeListType); ok {
		return int(list.Len()) * widthOf(list.Elem())
	}
	return t.(arrow.FixedWidthDataType).Bytes()
}

// bytesOf returns the memory of such an array's rows.
func bytesOf(a arrow.Array) []byte { return rowBytes(a.Data(), 0, a.Len()) }

func rowBytes(data arrow.ArrayData, from, rows int) []byte {
	from += data.Offset()
	if list, ok := data.DataType().(*arrow.FixedSizeListType); ok {
		return rowBytes(data.Children()[0], from*int(list.Len()), rows*int(list.Len()))
	}
	width := widthOf(data.DataType())
	if values := data.Buffers()[1]; values != nil && values.Len() > 0 {
		return values.Bytes()[from*width:][:rows*width]
	}
	return make([]byte, rows*width)
}

// arrayOf is the inverse of bytesOf.
func arrayOf(t arrow.DataType, values []byte) arrow.Array {
	buffers, children := []*memory.Buffer{nil, memory.NewBufferBytes(values)}, []arrow.ArrayData(nil)
	if list, ok := t.(*arrow.FixedSizeListType); ok {
		buffers, children = buffers[:1], []arrow.ArrayData{arrayOf(list.Elem(), values).Data()}
	}
	return array.MakeFromData(array.NewData(t, len(values)/widthOf(t), buffers, children, 0, 0))
}

func bytesField(name string, width int) arrow.Field {
	return arrow.Field{Name: name, Type: arrow.FixedSizeListOf(int32(width), arrow.PrimitiveTypes.Uint8), Nullable: true}
}
