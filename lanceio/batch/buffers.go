package batch

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/lanceio/errs"
)

type offset interface{ int32 | int64 }

func buffer(data arrow.ArrayData, i int) []byte {
	if buffers := data.Buffers(); i < len(buffers) && buffers[i] != nil {
		return buffers[i].Bytes()
	}
	return nil
}

// validity returns nil when data is known to hold no null.
func validity(data arrow.ArrayData) []byte {
	if valid := buffer(data, 0); data.NullN() != 0 && len(valid) > 0 {
		return valid
	}
	return nil
}

// valuesOf views the second buffer as T, from the array's first row on.
func valuesOf[T any](data arrow.ArrayData) []T {
	all := view[T](buffer(data, 1))
	return all[min(data.Offset(), len(all)):]
}

func view[T any](b []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(zero)))
}

func bytesOf[T any](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

// allocate returns n zero bytes, aligned for any value.
func allocate(n int) []byte { return bytesOf(make([]uint64, (n+7)/8))[:n] }

func storageOf(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return t
}

// newData takes over the references to children. A nil valid means no nulls.
func newData(t arrow.DataType, rows int, valid []byte, children []arrow.ArrayData, rest ...[]byte) *array.Data {
	defer Release(children)
	buffers, nulls := make([]*memory.Buffer, 1+len(rest)), 0
	if valid != nil {
		if nulls = rows - bitutil.CountSetBits(valid, 0, rows); nulls > 0 {
			buffers[0] = memory.NewBufferBytes(valid)
		}
	}
	for i, b := range rest {
		buffers[1+i] = memory.NewBufferBytes(b)
	}
	return array.NewData(t, rows, buffers, children, nulls, 0)
}

func checkOffset[O offset](t arrow.DataType, total int) error {
	if int(O(total)) != total {
		return errs.New(errs.Exhausted, "one batch of a %s column would pass 2 GiB; select smaller values", t)
	}
	return nil
}
