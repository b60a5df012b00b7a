package batch

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// take has tight loops for the commonest types and leaves the rest to splice.
func take(data arrow.ArrayData, rows []int32) (arrow.ArrayData, error) {
	switch t := storageOf(data.DataType()).(type) {
	case *arrow.BooleanType:
		values := takeBits(buffer(data, 1), data.Offset(), rows)
		return newData(data.DataType(), len(rows), takeValidity(data, rows), nil, values), nil
	case *arrow.StringType, *arrow.BinaryType:
		return takeBinary[int32](data, rows)
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		return takeBinary[int64](data, rows)
	case *arrow.DictionaryType:
	case arrow.FixedWidthDataType:
		switch t.BitWidth() {
		case 8:
			return takeFixed[uint8](data, rows), nil
		case 16:
			return takeFixed[uint16](data, rows), nil
		case 32:
			return takeFixed[uint32](data, rows), nil
		case 64:
			return takeFixed[uint64](data, rows), nil
		case 128:
			return takeFixed[[16]byte](data, rows), nil
		}
	}
	picked := spans{list: make([]span, 0, len(rows))}
	for _, row := range rows {
		picked.add(int(min(row, 0)), int(row), 1)
	}
	return splice(data.DataType(), []arrow.ArrayData{data}, picked)
}

func takeFixed[T any](data arrow.ArrayData, rows []int32) arrow.ArrayData {
	in, out := valuesOf[T](data), make([]T, len(rows))
	for i, row := range rows {
		if row >= 0 {
			out[i] = in[row]
		}
	}
	return newData(data.DataType(), len(rows), takeValidity(data, rows), nil, bytesOf(out))
}

func takeBinary[O offset](data arrow.ArrayData, rows []int32) (arrow.ArrayData, error) {
	starts, in := valuesOf[O](data), buffer(data, 2)
	offsets, total := make([]O, len(rows)+1), 0
	for i, row := range rows {
		if row >= 0 {
			total += int(starts[row+1] - starts[row])
		}
		offsets[i+1] = O(total)
	}
	if err := checkOffset[O](data.DataType(), total); err != nil {
		return nil, err
	}
	// Short values move as one 16-byte word; the next value overwrites the excess.
	const word = 16
	out := make([]byte, total+word)
	for i, row := range rows {
		if row < 0 {
			continue
		}
		if from, to := int(starts[row]), int(starts[row+1]); to-from <= word && from+word <= len(in) {
			*(*[word]byte)(out[offsets[i]:]) = [word]byte(in[from:])
		} else {
			copy(out[offsets[i]:], in[from:to])
		}
	}
	clear(out[total:])
	return newData(data.DataType(), len(rows), takeValidity(data, rows), nil, bytesOf(offsets), out[:total]), nil
}

func takeValidity(data arrow.ArrayData, rows []int32) []byte {
	if valid := validity(data); valid != nil {
		return takeBits(valid, data.Offset(), rows)
	}
	var signs int32
	for _, row := range rows {
		signs |= row
	}
	if signs >= 0 {
		return nil
	}
	out := allocate((len(rows) + 7) / 8)
	for i, row := range rows {
		out[i>>3] |= byte(uint32(^row)>>31) << (i & 7)
	}
	return out
}

func takeBits(in []byte, offset int, rows []int32) []byte {
	out := allocate((len(rows) + 7) / 8)
	for i, row := range rows {
		if row >= 0 {
			at := offset + int(row)
			out[i>>3] |= (in[at>>3] >> (at & 7) & 1) << (i & 7)
		}
	}
	return out
}
