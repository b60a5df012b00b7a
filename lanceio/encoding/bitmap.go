package encoding

import (
	"bytes"
	"encoding/binary"
)

// bitmap is a growing run of bits, least significant first. Bits that were never
// written count as set, so a validity bitmap costs nothing until its first null.
type bitmap []byte

var allSet = bytes.Repeat([]byte{0xff}, 256)

// cover makes room for the first n bits.
func (b *bitmap) cover(n int) {
	old, size := len(*b), (n+7)/8
	if size <= old {
		return
	}
	grown := reserve(*b, size-old)[:size]
	repeat(grown[old:], allSet)
	*b = grown
}

func (b bitmap) isSet(i int) bool { return i>>3 >= len(b) || b[i>>3]>>(i&7)&1 != 0 }

func (b *bitmap) clear(i int) {
	if i>>3 >= len(*b) {
		b.cover(i + 512)
	}
	(*b)[i>>3] &^= 1 << (i & 7)
}

func (b *bitmap) clearRun(at, n int) {
	b.cover(at + n)
	for ; n > 0 && at&7 != 0; at, n = at+1, n-1 {
		b.clear(at)
	}
	clear((*b)[at>>3:][:n>>3])
	for i := n &^ 7; i < n; i++ {
		b.clear(at + i)
	}
}

// put copies n bits of src, starting at from, to bits from at that were never written.
func (b *bitmap) put(at int, src []byte, from, n int) {
	b.cover(at + n)
	for ; n > 0 && at&7 != 0; at, from, n = at+1, from+1, n-1 {
		if src[from>>3]>>(from&7)&1 == 0 {
			b.clear(at)
		}
	}
	if whole := n >> 3; whole > 0 {
		dst, in, shift := (*b)[at>>3:][:whole], src[from>>3:], uint(from&7)
		if shift == 0 {
			copy(dst, in)
		} else {
			i := 0
			for ; i+8 <= whole; i += 8 {
				binary.LittleEndian.PutUint64(dst[i:], binary.LittleEndian.Uint64(in[i:])>>shift|uint64(in[i+8])<<(64-shift))
			}
			for ; i < whole; i++ {
				dst[i] = in[i]>>shift | in[i+1]<<(8-shift)
			}
		}
	}
	for i := n &^ 7; i < n; i++ {
		if src[(from+i)>>3]>>((from+i)&7)&1 == 0 {
			b.clear(at + i)
		}
	}
}
