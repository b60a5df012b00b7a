package encoding

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/javelin/javelin/pb/enc21pb"
)

// wordSize returns the smallest of 0, 1, 2, 4 and 8 bytes that holds so many bits.
func wordSize(bits int) int {
	if bits == 0 {
		return 0
	}
	return floorPower(2*((bits+7)/8) - 1)
}

func layOutZipped(levels *pageLevels, v *valueDraft, encoding *enc21pb.CompressiveEncoding) (*enc21pb.PageLayout, [][]byte) {
	repBits, defBits := bits.Len16(levels.maxRep), bits.Len16(levels.maxDef)
	zip := &enc21pb.FullZipLayout{
		BitsRep: uint32(repBits), BitsDef: uint32(defBits), NumItems: uint32(levels.count), NumVisibleItems: uint32(v.n),
		ValueCompression: encoding, Layers: levels.layers,
	}
	layout := &enc21pb.PageLayout{Layout: &enc21pb.PageLayout_FullZipLayout{FullZipLayout: zip}}
	controlSize := wordSize(repBits + defBits)
	if v.isVariable() {
		zip.Details = &enc21pb.FullZipLayout_BitsPerOffset{BitsPerOffset: uint32(8 * v.offsetSize)}
	} else {
		zip.Details = &enc21pb.FullZipLayout_BitsPerValue{BitsPerValue: uint32(8 * len(v.appendZipped(nil, 0)))}
		if controlSize == 0 && v.bits > 1 && !slices.ContainsFunc(v.missing, func(m []byte) bool { return len(m) > 0 }) {
			return layout, [][]byte{v.data}
		}
	}
	data := make([]byte, 0, len(v.bytes(0, v.n))+levels.count*controlSize+v.n*v.offsetSize+8)
	var starts []int
	for i, slot := 0, 0; i < levels.count; i++ {
		var rep, def uint64
		if levels.rep != nil {
			rep = uint64(levels.rep[i])
		}
		if levels.def != nil {
			def = uint64(levels.def[i])
		}
		if levels.startsRow(i) {
			starts = append(starts, len(data))
		}
		data = appendWord(data, controlSize, rep<<defBits|def)
		if !levels.isVisible(i) {
			continue
		}
		if def == 0 || !v.isVariable() {
			data = v.appendZipped(data, slot)
		}
		slot++
	}
	if !v.isVariable() && levels.rep == nil {
		return layout, [][]byte{data}
	}
	startSize := wordSize(bits.Len(uint(len(data))))
	index := make([]byte, 0, (len(starts)+1)*startSize+8)
	for _, start := range append(starts, len(data)) {
		index = appendWord(index, startSize, uint64(start))
	}
	return layout, [][]byte{data, index}
}

func (v *valueDraft) appendZipped(dst []byte, i int) []byte {
	if v.isVariable() {
		value := v.bytes(i, i+1)
		return append(appendWord(dst, v.offsetSize, uint64(len(value))), value...)
	}
	for depth, missing := range v.missing {
		if len(missing) > 0 {
			dst = v.appendValidity(dst, depth, i, i+1)
		}
	}
	return v.appendFlat(dst, i, i+1)
}

var zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	// Only a bad option fails.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
	return encoder
})

// compressEach compresses every value on its own, or returns nil if that gains little.
func compressEach(v *valueDraft) *valueDraft {
	const trialBytes = 256 << 10
	out := v.blank()
	for i := range v.n {
		value := v.bytes(i, i+1)
		out.data = zstdEncoder().EncodeAll(value, appendWord(reserve(out.data, len(value)+64), 8, uint64(len(value))))
		out.endValue()
		if seen := len(v.bytes(0, i+1)); (seen > trialBytes || i == v.n-1) && !isWorthCompressing(len(out.data), seen) {
			return nil
		}
	}
	return &out
}

func isWorthCompressing(compressed, raw int) bool { return compressed < raw-raw/10 }
