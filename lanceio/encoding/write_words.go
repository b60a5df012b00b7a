package encoding

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/pb/enc21pb"
)

const maxRunLength = 255

// packedWidth returns the bits that the largest of some words needs.
func packedWidth(words []byte, size int) int {
	var all uint64
	for _, eight := range view[uint64](words) {
		all |= eight
	}
	for i := len(words) &^ 7; i < len(words); i++ {
		all |= uint64(words[i]) << (8 * (i & 7))
	}
	for half := 32; half >= 8*size; half /= 2 {
		all = (all | all>>half) & lowBits(half)
	}
	return bits.Len64(all)
}

// appendGroup undoes unpackGroup. It pads words to a whole group with zeros.
func appendGroup(dst, words []byte, size, packed int) []byte {
	if packed == 0 {
		return dst
	}
	if len(words) < groupValues*size {
		var padded [groupValues]uint64
		copy(arrow.GetBytes(padded[:]), words)
		words = arrow.GetBytes(padded[:])
	}
	type row = [rowBytes / 8]uint64
	start, bits := len(dst), 8*size
	dst = appendRepeated(dst, 0, packed*rowBytes)
	out, everyLane := view[row](dst[start:]), ^uint64(0)/lowBits(bits)
	for r := range bits {
		in := &view[row](words[(16*rowOrder[r/8]+128*(r%8))*size:][:rowBytes])[0]
		word, shift := r*packed/bits, r*packed%bits
		rest := bits - shift
		low, lowMask := &out[word], lowBits(rest)*everyLane
		for i := range in {
			low[i] |= (in[i] & lowMask) << (shift & 63)
		}
		if packed > rest {
			high := &out[word+1]
			for i := range in {
				high[i] |= (in[i] &^ lowMask) >> (rest & 63)
			}
		}
	}
	return dst
}

// appendRuns appends the values and the lengths of the runs in words.
func appendRuns(runs, lengths, words []byte, size int) ([]byte, []byte) {
	for at, n := 0, len(words)/size; at < n; {
		value, end := wordAt(words, size, at), at+1
		for end < n && end-at < maxRunLength && wordAt(words, size, end) == value {
			end++
		}
		runs, lengths, at = appendWord(runs, size, value), append(lengths, byte(end-at)), end
	}
	return runs, lengths
}

// runBytes returns about how much room words take as runs.
func runBytes(words []byte, size int) int {
	var changes int
	switch size {
	case 1:
		changes = countChanges(words)
	case 2:
		changes = countChanges(view[uint16](words))
	case 4:
		changes = countChanges(view[uint32](words))
	default:
		changes = countChanges(view[uint64](words))
	}
	return (1 + changes + len(words)/size/maxRunLength) * (size + 1)
}

func countChanges[T word](words []T) (changes int) {
	for i := 1; i < len(words); i++ {
		if words[i] != words[i-1] {
			changes++
		}
	}
	return changes
}

// wordChunks returns the smallest of flat, bit-packed and run-length chunks, and about its size.
func wordChunks(v *valueDraft) (chunker, int) {
	packedBytes, groupBytes := 0, groupValues*v.size
	for at := 0; at < len(v.data); at += groupBytes {
		packedBytes += v.size + rowBytes*packedWidth(v.data[at:min(at+groupBytes, len(v.data))], v.size)
	}
	// Unpacking takes time, so a gain of a few percent is passed over.
	worthwhile := len(v.data) - len(v.data)/16
	switch runs := runBytes(v.data, v.size); {
	case runs < min(packedBytes, worthwhile):
		return chunker{
			encoding: runEncoding(v.bits), buffers: 2,
			next: func(int) int { return maxChunkSlots / 2 },
			encode: func(dst [][]byte, from, to int) {
				dst[0], dst[1] = appendRuns(dst[0], dst[1], v.bytes(from, to), v.size)
			},
		}, runs
	case packedBytes < worthwhile:
		packing := &enc21pb.InlineBitpacking{UncompressedBitsPerValue: uint64(v.bits)}
		return chunker{
			encoding: &enc21pb.CompressiveEncoding{Compression: &enc21pb.CompressiveEncoding_InlineBitpacking{InlineBitpacking: packing}},
			buffers:  1,
			next:     func(int) int { return groupValues },
			encode: func(dst [][]byte, from, to int) {
				width := packedWidth(v.bytes(from, to), v.size)
				dst[0] = appendGroup(appendWord(dst[0], v.size, uint64(width)), v.bytes(from, to), v.size, width)
			},
		}, packedBytes
	}
	return flatChunks(v), len(v.data)
}

// levelPacker encodes blocks of the repetition or definition levels of one page.
type levelPacker struct {
	levels []uint16
	width  int
	runs   bool
}

func newLevelPacker(levels []uint16, allowRuns bool) levelPacker {
	words := arrow.GetBytes(levels)
	width := max(1, packedWidth(words, 2))
	return levelPacker{levels: levels, width: width, runs: allowRuns && runBytes(words, 2) < len(levels)*width/8}
}

func (p levelPacker) isFlat() bool { return len(p.levels) <= groupValues && !p.runs }

// describe returns nil if there are no levels.
func (p levelPacker) describe() *enc21pb.CompressiveEncoding {
	switch {
	case len(p.levels) == 0:
		return nil
	case p.runs:
		return runEncoding(16)
	case p.isFlat():
		return flatEncoding(16)
	}
	packing := &enc21pb.OutOfLineBitpacking{UncompressedBitsPerValue: 16, Values: flatEncoding(p.width)}
	return &enc21pb.CompressiveEncoding{Compression: &enc21pb.CompressiveEncoding_OutOfLineBitpacking{OutOfLineBitpacking: packing}}
}

func (p levelPacker) appendBlock(dst []byte, from, to int) []byte {
	if len(p.levels) == 0 {
		return dst
	}
	words := arrow.GetBytes(p.levels[from:to])
	switch {
	case p.runs:
		runs, lengths := appendRuns(nil, nil, words, 2)
		return append(append(appendWord(dst, 8, uint64(len(runs))), runs...), lengths...)
	case p.isFlat():
		return append(dst, words...)
	}
	// Readers take a last group that is no longer than a packed one to be raw.
	for len(words) > p.width*rowBytes {
		group := words[:min(len(words), 2*groupValues)]
		dst, words = appendGroup(dst, group, 2, p.width), words[len(group):]
	}
	return append(dst, words...)
}

func flatEncoding(bits int) *enc21pb.CompressiveEncoding {
	return &enc21pb.CompressiveEncoding{Compression: &enc21pb.CompressiveEncoding_Flat{Flat: &enc21pb.Flat{BitsPerValue: uint64(bits)}}}
}

func runEncoding(bits int) *enc21pb.CompressiveEncoding {
	runs := &enc21pb.Rle{Values: flatEncoding(bits), RunLengths: flatEncoding(8)}
	return &enc21pb.CompressiveEncoding{Compression: &enc21pb.CompressiveEncoding_Rle{Rle: runs}}
}

func generalEncoding(scheme enc21pb.CompressionScheme, inner *enc21pb.CompressiveEncoding) *enc21pb.CompressiveEncoding {
	general := &enc21pb.General{Compression: &enc21pb.BufferCompression{Scheme: scheme}, Values: inner}
	return &enc21pb.CompressiveEncoding{Compression: &enc21pb.CompressiveEncoding_General{General: general}}
}

// describe returns the encoding of the values when they are not compressed.
func (v *valueDraft) describe() *enc21pb.CompressiveEncoding {
	if v.isVariable() {
		variable := &enc21pb.Variable{Offsets: flatEncoding(8 * v.offsetSize)}
		return &enc21pb.CompressiveEncoding{Compression: &enc21pb.CompressiveEncoding_Variable{Variable: variable}}
	}
	encoding := flatEncoding(v.bits)
	for i := len(v.dims) - 1; i >= 0; i-- {
		list := &enc21pb.FixedSizeList{ItemsPerValue: uint64(v.dims[i]), Values: encoding, HasValidity: len(v.missing[i]) > 0}
		encoding = &enc21pb.CompressiveEncoding{Compression: &enc21pb.CompressiveEncoding_FixedSizeList{FixedSizeList: list}}
	}
	return encoding
}
