package text

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	// blockSize is the number of postings in a block that Javelin writes, and of positions in any packed group.
	blockSize = 128
	// wideBlockSize is that of index version 3, whose blocks have no score and patch their larger frequencies.
	wideBlockSize = 256
	// laneValues is how many values of a packed group share a lane of 32-bit words. Lanes are interleaved.
	laneValues = 32
)

// appendPacked appends the width of a full group, and its values at that width.
func appendPacked(out []byte, values []uint32) []byte {
	var all uint32
	for _, v := range values {
		all |= v
	}
	const lanes = blockSize / laneValues
	var words [blockSize + lanes]uint32
	width := bits.Len32(all)
	for i, v := range values {
		bit := i / lanes * width
		word, shifted := bit/32*lanes+i%lanes, uint64(v)<<(bit%32)
		words[word] |= uint32(shifted)
		words[word+lanes] |= uint32(shifted >> 32)
	}
	out = append(out, byte(width))
	for _, word := range words[:width*lanes] {
		out = binary.LittleEndian.AppendUint32(out, word)
	}
	return out
}

func appendVarints(out []byte, values []uint32) []byte {
	for _, v := range values {
		out = binary.AppendUvarint(out, uint64(v))
	}
	return out
}

func appendBlock(out []byte, best float32, docs, freqs []uint32) []byte {
	out = binary.LittleEndian.AppendUint32(out, math.Float32bits(best))
	var gaps [blockSize]uint32
	for i := 1; i < len(docs); i++ {
		gaps[i] = docs[i] - docs[i-1]
	}
	if len(docs) == blockSize {
		return appendPacked(appendPacked(binary.LittleEndian.AppendUint32(out, docs[0]), gaps[:]), freqs)
	}
	gaps[0] = docs[0]
	return appendVarints(appendVarints(out, gaps[:len(docs)]), freqs)
}

// appendPositions appends the gaps between positions, for one block of postings.
func appendPositions(out []byte, gaps []uint32) []byte {
	for ; len(gaps) >= blockSize; gaps = gaps[blockSize:] {
		out = appendPacked(out, gaps[:blockSize])
	}
	return appendVarints(out, gaps)
}

// decoder reads those forms. Past a fault it sets damaged and gives zeros.
type decoder struct {
	data    []byte
	damaged bool
}

func (d *decoder) take(n int) []byte {
	if n > len(d.data) {
		d.data, d.damaged = nil, true
		return make([]byte, n)
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) byte() int { return int(d.take(1)[0]) }

func (d *decoder) varint() uint32 {
	v, n := binary.Uvarint(d.data)
	if n <= 0 || v > math.MaxUint32 {
		d.damaged = true
		return 0
	}
	d.data = d.data[n:]
	return uint32(v)
}

func (d *decoder) varints(out []uint32) {
	for i := range out {
		out[i] = d.varint()
	}
}

func (d *decoder) unpack(out []uint32, width int) {
	if width > 32 {
		d.damaged = true
		return
	}
	var words [wideBlockSize + wideBlockSize/laneValues]uint32
	lanes, packed := len(out)/laneValues, d.take(len(out)*width/8)
	for i := range len(packed) / 4 {
		words[i] = binary.LittleEndian.Uint32(packed[4*i:])
	}
	for step := range laneValues {
		bit := step * width
		for lane := range lanes {
			word := bit/32*lanes + lane
			pair := uint64(words[word]) | uint64(words[word+lanes])<<32
			out[step*lanes+lane] = uint32(pair >> (bit % 32) & (1<<width - 1))
		}
	}
}

// block fills docs and freqs from one block of an index whose full blocks hold size postings.
func (d *decoder) block(docs, freqs []uint32, size int) {
	if size == blockSize {
		d.take(4) // the best score, under the statistics of this partition alone
	}
	if len(docs) < size {
		d.varints(docs)
		d.varints(freqs)
	} else {
		first := binary.LittleEndian.Uint32(d.take(4))
		d.unpack(docs, d.byte())
		docs[0] += first
		width, patches := d.byte(), 0
		if size == wideBlockSize {
			patches = d.byte()
		}
		d.unpack(freqs, width)
		for range patches {
			at := d.byte()
			freqs[at] |= d.varint() << width
		}
	}
	for i := 1; i < len(docs); i++ {
		docs[i] += docs[i-1]
	}
}

func (d *decoder) positions(gaps []uint32) {
	for ; len(gaps) >= blockSize; gaps = gaps[blockSize:] {
		d.unpack(gaps[:blockSize], d.byte())
	}
	d.varints(gaps)
}
