package encoding

import (
	"encoding/binary"
	"unsafe"
)

// view reads bytes as numbers without copying. Lance, Arrow and the processors
// that we build for are all little-endian.
func view[T any](b []byte) []T {
	var zero T
	n := len(b) / int(unsafe.Sizeof(zero))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

// wordAt returns entry i of an array of unsigned numbers, each of size bytes.
func wordAt(b []byte, size, i int) uint64 {
	switch size {
	case 0:
		return 0
	case 1:
		return uint64(b[i])
	case 2:
		return uint64(binary.LittleEndian.Uint16(b[2*i:]))
	case 4:
		return uint64(binary.LittleEndian.Uint32(b[4*i:]))
	}
	return binary.LittleEndian.Uint64(b[8*i:])
}

func isWordBits(bits uint64) bool { return bits == 8 || bits == 16 || bits == 32 || bits == 64 }

// reserve returns s with room for n more elements, at least doubling it when it is full.
func reserve[S ~[]T, T any](s S, n int) S {
	if n <= cap(s)-len(s) {
		return s
	}
	grown := make(S, len(s), max(len(s)+n, 2*cap(s)))
	copy(grown, s)
	return grown
}

// resize returns n elements of any content, in s if it is large enough.
func resize[T any](s []T, n int) []T { return reserve(s[:0], n)[:n] }

// repeat fills dst with copies of value.
func repeat(dst, value []byte) {
	for done := copy(dst, value); done < len(dst) && done > 0; {
		done += copy(dst[done:], dst[:done])
	}
}

func pad8(n int) int { return (n + 7) &^ 7 }
