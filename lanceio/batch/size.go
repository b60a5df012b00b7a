package batch

import (
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
)

// Size returns the bytes that b's own rows take, however large the buffers
// that it is a slice of. A dictionary counts in proportion to the rows.
func Size(b arrow.RecordBatch) int64 { return SizeOfRows(b, 0, int(b.NumRows())) }

// ArraySize is Size for one array.
func ArraySize(a arrow.Array) int64 { return int64(sizeOf(a.Data(), 0, a.Len())) }

// SizeOfRows is Size for n rows from start.
func SizeOfRows(b arrow.RecordBatch, start, n int) (size int64) {
	for _, column := range b.Columns() {
		size += int64(sizeOf(column.Data(), start, n))
	}
	return size
}

// rowsWithin returns how many rows of b, from start and up to limit, fit in bytes.
func rowsWithin(b arrow.RecordBatch, start, limit int, bytes int64) int {
	if SizeOfRows(b, start, limit) <= bytes {
		return limit
	}
	return sort.Search(limit, func(n int) bool { return SizeOfRows(b, start, n+1) > bytes })
}

func sizeOf(data arrow.ArrayData, start, n int) (size int) {
	if n == 0 {
		return 0
	}
	if validity(data) != nil {
		size = (n + 7) / 8
	}
	switch t := storageOf(data.DataType()).(type) {
	case *arrow.NullType:
		return 0
	case *arrow.StringType, *arrow.BinaryType:
		_, count := extent[int32](data, start, n)
		return size + 4*n + count
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		_, count := extent[int64](data, start, n)
		return size + 8*n + count
	case *arrow.StringViewType, *arrow.BinaryViewType:
		for _, header := range valuesOf[arrow.ViewHeader](data)[start : start+n] {
			if !header.IsInline() {
				size += header.Len()
			}
		}
		return size + n*arrow.ViewHeaderSizeBytes
	case *arrow.ListType, *arrow.MapType:
		first, count := extent[int32](data, start, n)
		return size + 4*n + sizeOf(data.Children()[0], first, count)
	case *arrow.LargeListType:
		first, count := extent[int64](data, start, n)
		return size + 8*n + sizeOf(data.Children()[0], first, count)
	case *arrow.FixedSizeListType:
		return size + sizeOf(data.Children()[0], (data.Offset()+start)*int(t.Len()), n*int(t.Len()))
	case *arrow.StructType:
		for _, child := range data.Children() {
			size += sizeOf(child, data.Offset()+start, n)
		}
		return size
	case *arrow.DictionaryType:
		if entries := data.Dictionary().Len(); entries > 0 {
			size += sizeOf(data.Dictionary(), 0, entries) * min(n, entries) / entries
		}
		return size + n*t.BitWidth()/8
	case arrow.FixedWidthDataType:
		return size + (n*t.BitWidth()+7)/8
	}
	return int(data.SizeInBytes()) * n / data.Len()
}

func extent[O offset](data arrow.ArrayData, start, n int) (first, count int) {
	offsets := valuesOf[O](data)
	return int(offsets[start]), int(offsets[start+n] - offsets[start])
}
