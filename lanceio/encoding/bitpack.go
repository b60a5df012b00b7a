package encoding

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// FastLanes packs values in groups of 1024. With words of T bits a group has T
// rows of 1024/T lanes, and each lane packs its own rows into words, low bits
// first. A row, and a word of every lane, are thus both 128 bytes.
const (
	groupValues = 1024
	rowBytes    = 128
	// Picking out fewer values than this is cheaper than unpacking their group.
	pickLimit = 48
)

// rowOrder is its own inverse.
var rowOrder = [8]int{0, 4, 2, 6, 1, 5, 3, 7}

type bitpackCodec struct {
	bits int
	// inline says that each group starts with its width, which otherwise is packed.
	inline bool
	packed int
}

func newBitpackCodec(bits uint64, packed *uint64) (codec, error) {
	if !isWordBits(bits) {
		return nil, unsupported("bitpacking of %d-bit values", bits)
	}
	if packed == nil {
		return bitpackCodec{bits: int(bits), inline: true}, nil
	}
	if *packed > bits {
		return nil, errPackedWidth(*packed, int(bits))
	}
	return bitpackCodec{bits: int(bits), packed: int(*packed)}, nil
}

func errPackedWidth(packed uint64, bits int) error {
	return corrupt("%d-bit values are packed to %d bits", bits, packed)
}

func (c bitpackCodec) width() int { return c.bits }

func (c bitpackCodec) decode(s *scratch, buffers [][]byte, n int, spans []Range, out *values) error {
	src, size := buffers[0], c.bits/8
	for first := 0; first < n && len(spans) > 0; first += groupValues {
		count, packed := min(groupValues, n-first), c.packed
		if c.inline {
			if len(src) < size {
				return errShort("bitpacking")
			}
			width := wordAt(src, size, 0)
			if width > uint64(c.bits) {
				return errPackedWidth(width, c.bits)
			}
			src, packed = src[size:], int(width)
		}
		var group, unpacked []byte
		switch {
		case !c.inline && count < groupValues && len(src) == count*size:
			unpacked = src // a short last group is left as it is when that is smaller
		case len(src) < packed*rowBytes:
			return errShort("bitpacking")
		default:
			group, src = src[:packed*rowBytes], src[packed*rowBytes:]
		}
		end, picked := first+count, 0
		for len(spans) > 0 && int(spans[0].Start) < end {
			from, to := max(int(spans[0].Start), first)-first, min(int(spans[0].End), end)-first
			dst, err := out.extend(to-from, c.bits)
			if err != nil {
				return err
			}
			switch picked += to - from; {
			case to-from == groupValues:
				unpackGroup(dst, group, c.bits, packed)
			case unpacked == nil && picked < pickLimit:
				for i := from; i < to; i++ {
					value := unpackOne(group, c.bits, packed, i)
					for b := range size {
						dst[(i-from)*size+b] = byte(value >> (8 * b))
					}
				}
			default:
				if unpacked == nil {
					unpacked = arrow.GetBytes(s.group[:])[:groupValues*size]
					unpackGroup(unpacked, group, c.bits, packed)
				}
				copy(dst, unpacked[from*size:])
			}
			if int(spans[0].End) > end {
				break
			}
			spans = spans[1:]
		}
	}
	return nil
}

// unpackGroup treats every word size alike, 64 bits at a time: masks repeated
// in each lane drop the bits that a shift carries over from its neighbour.
func unpackGroup(dst, src []byte, bits, packed int) {
	if packed == 0 {
		clear(dst)
		return
	}
	type row = [rowBytes / 8]uint64
	in, everyLane := view[row](src), ^uint64(0)/lowBits(bits)
	mask := lowBits(packed) * everyLane
	for r := range bits {
		first := 16*rowOrder[r/8] + 128*(r%8)
		out := &view[row](dst[first*bits/8:][:rowBytes])[0]
		word, shift := r*packed/bits, uint(r*packed%bits)&63
		low := &in[word]
		if int(shift)+packed <= bits {
			for i := 0; i < len(out)-3; i += 4 {
				out[i] = low[i] >> shift & mask
				out[i+1] = low[i+1] >> shift & mask
				out[i+2] = low[i+2] >> shift & mask
				out[i+3] = low[i+3] >> shift & mask
			}
			continue
		}
		high, rest := &in[word+1], (uint(bits)-shift)&63
		lowMask := lowBits(int(rest)) * everyLane
		highMask := mask &^ lowMask
		for i := 0; i < len(out)-1; i += 2 {
			out[i] = low[i]>>shift&lowMask | high[i]<<rest&highMask
			out[i+1] = low[i+1]>>shift&lowMask | high[i+1]<<rest&highMask
		}
	}
}

func unpackOne(src []byte, bits, packed, index int) uint64 {
	if packed == 0 {
		return 0
	}
	lanes := groupValues / bits
	lane := index % lanes
	row := 8*rowOrder[(index%128-lane)/16] + index/128
	word, shift := row*packed/bits, row*packed%bits
	value := wordAt(src, bits/8, word*lanes+lane) >> shift
	if shift+packed > bits {
		value |= wordAt(src, bits/8, (word+1)*lanes+lane) << (bits - shift)
	}
	return value & lowBits(packed)
}

func lowBits(n int) uint64 { return ^uint64(0) >> (64 - n) }
