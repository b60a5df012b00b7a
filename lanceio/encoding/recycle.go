package encoding

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Buffers from 4 KiB to 16 MiB are recycled, in sizes that are powers of two.
const (
	smallestRecycled = 12
	largestRecycled  = 24
)

var recycled [largestRecycled + 1]sync.Pool

// recycler is an Arrow allocator whose memory is not zeroed, and is likely still
// in the processor's cache. For light encodings, fresh memory costs more than decoding.
type recycler struct{}

func (recycler) Allocate(size int) []byte {
	class := bits.Len(uint(size - 1))
	if class < smallestRecycled || class > largestRecycled {
		return make([]byte, size)
	}
	if kept, ok := recycled[class].Get().(*byte); ok {
		return unsafe.Slice(kept, 1<<class)[:size]
	}
	return make([]byte, size, 1<<class)
}

func (r recycler) Reallocate(size int, old []byte) []byte {
	grown := r.Allocate(size)
	copy(grown, old)
	r.Free(old)
	return grown
}

func (recycler) Free(b []byte) {
	if class := bits.Len(uint(cap(b) - 1)); class >= smallestRecycled && class <= largestRecycled && cap(b) == 1<<class {
		recycled[class].Put(unsafe.SliceData(b))
	}
}

// reserveIn is reserve for the data or offsets of v.
func reserveIn[T byte | int32](v *values, s []T, n int) []T {
	if !v.recycles || n <= cap(s)-len(s) {
		return reserve(s, n)
	}
	size := int(unsafe.Sizeof(T(0)))
	old := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), size*cap(s))
	grown := recycler{}.Reallocate(size*max(len(s)+n, 2*cap(s)), old[:size*len(s)])
	return view[T](grown[:cap(grown)])[:len(s)]
}

// bufferOf hands the data or offsets of v to Arrow.
func bufferOf[T byte | int32](v *values, s []T) *memory.Buffer {
	if len(s) == 0 {
		return memory.NewBufferBytes([]byte{}) // not nil, or arrow-go prints an empty binary as null
	}
	if !v.recycles {
		return memory.NewBufferBytes(arrow.GetBytes(s))
	}
	size := int(unsafe.Sizeof(T(0)))
	return memory.NewBufferWithAllocator(arrow.GetBytes(s[:cap(s)])[:size*len(s)], recycler{})
}

// newData is array.NewData that takes over the caller's references.
func newData(dt arrow.DataType, n int, buffers []*memory.Buffer, children []arrow.ArrayData, nulls int) arrow.ArrayData {
	data := array.NewData(dt, n, buffers, children, nulls, 0)
	for _, buffer := range buffers {
		if buffer != nil {
			buffer.Release()
		}
	}
	for _, child := range children {
		child.Release()
	}
	return data
}
