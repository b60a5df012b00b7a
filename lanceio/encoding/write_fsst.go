package encoding

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"
)

const (
	fsstTableBytes = 2312
	// fsstMinBytes is the text from which a symbol table pays for itself.
	fsstMinBytes    = 16 << 10
	fsstSampleBytes = 32 << 10
	fsstRounds      = 6
	fsstHashBits    = 12
	// While a table is trained, this plus a byte is the code of that byte escaped.
	fsstLiteral = 256
)

type symbol struct {
	text uint64
	size uint8
	code uint8
}

// symbolCoder finds the longest symbol at the start of some text.
type symbolCoder struct {
	symbols []symbol
	// long holds symbols of three bytes or more, one for each hash of the first three.
	long [1 << fsstHashBits]symbol
	// short and single hold size<<8 | code for the next two bytes, and for a last byte.
	short  [1 << 16]uint16
	single [256]uint16
	// counts and pairs are how often a round of training met a code, and one after another.
	counts [2 * fsstLiteral]int32
	pairs  [2 * fsstLiteral][2 * fsstLiteral]uint16
}

var symbolCoders = sync.Pool{New: func() any { return new(symbolCoder) }}

func symbolHash(text uint64) uint32 { return uint32(text) << 8 * 0x9e3779b1 >> (32 - fsstHashBits) }

// install takes the first candidates for which there is room.
func (c *symbolCoder) install(candidates []symbol) {
	c.symbols = c.symbols[:0]
	clear(c.long[:])
	for i := range c.single {
		c.single[i] = 1<<8 | fsstEscape
	}
	for _, s := range candidates {
		if len(c.symbols) == fsstEscape {
			break
		}
		s.code = uint8(len(c.symbols))
		if slot := &c.long[symbolHash(s.text)]; s.size == 1 {
			c.single[s.text] = 1<<8 | uint16(s.code)
		} else if s.size > 2 {
			if slot.size > 0 {
				continue
			}
			*slot = s
		}
		c.symbols = append(c.symbols, s)
	}
	for at := 0; at < len(c.short); at += len(c.single) {
		copy(c.short[at:], c.single[:])
	}
	for _, s := range c.symbols {
		if s.size == 2 {
			c.short[s.text] = 2<<8 | uint16(s.code)
		}
	}
}

// match takes the next eight bytes, of which left, if fewer, belong to the value.
func (c *symbolCoder) match(text uint64, left int) (code uint8, size int) {
	if s := &c.long[symbolHash(text)]; s.size > 0 && (text^s.text)<<((64-8*s.size)&63) == 0 && int(s.size) <= left {
		return s.code, int(s.size)
	}
	entry := c.short[uint16(text)]
	if left == 1 {
		entry = c.single[uint8(text)]
	}
	return uint8(entry), int(entry >> 8)
}

// peek returns eight bytes of data, with zeros past its end.
func peek(data []byte, at int) uint64 {
	if at+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[at:])
	}
	var tail [8]byte
	copy(tail[:], data[at:])
	return binary.LittleEndian.Uint64(tail[:])
}

// count codes the sample, and returns how long the result would be.
func (c *symbolCoder) count(data []byte, sample []Range) (coded int) {
	clear(c.counts[:])
	clear(c.pairs[:])
	for _, piece := range sample {
		previous := -1
		for at, end := int(piece.Start), int(piece.End); at < end; {
			found, size := c.match(peek(data, at), end-at)
			code, literal := int(found), fsstLiteral+int(data[at])
			if coded++; code == fsstEscape {
				code, coded = literal, coded+1
			}
			if c.counts[code]++; size > 1 {
				c.counts[literal]++
			}
			if previous >= 0 {
				if c.pairs[previous][code]++; size > 1 {
					c.pairs[previous][literal]++
				}
			}
			previous, at = code, at+size
		}
	}
	return coded
}

// candidates ranks the symbols that were met, and their joins if asked, by the bytes that they cover.
func (c *symbolCoder) candidates(join bool) []symbol {
	symbolOf := func(code int) symbol {
		if code >= fsstLiteral {
			return symbol{text: uint64(code - fsstLiteral), size: 1}
		}
		return symbol{text: c.symbols[code].text, size: c.symbols[code].size}
	}
	const rare, singleWeight = 3, 4 // a byte without a symbol costs two
	gains := map[symbol]int{}
	for code, count := range c.counts {
		if count == 0 {
			continue
		}
		first := symbolOf(code)
		if gains[first] += int(count) * int(first.size); first.size == 1 {
			gains[first] += int(count) * (singleWeight - 1)
		}
		if !join || first.size == 8 {
			continue
		}
		for next, count := range &c.pairs[code] {
			if count >= rare {
				second := symbolOf(next)
				size := min(8, first.size+second.size)
				gains[symbol{text: first.text | second.text<<(8*first.size), size: size}] += int(count) * int(size)
			}
		}
	}
	type ranked struct {
		symbol
		gain int
	}
	ranking := make([]ranked, 0, len(gains))
	for s, gain := range gains {
		ranking = append(ranking, ranked{s, gain})
	}
	slices.SortFunc(ranking, func(a, b ranked) int {
		return cmp.Or(b.gain-a.gain, cmp.Compare(a.text, b.text), cmp.Compare(a.size, b.size))
	})
	symbols := make([]symbol, len(ranking))
	for i, r := range ranking {
		symbols[i] = r.symbol
	}
	return symbols
}

// sampleText picks pieces of values, each byte as likely as any other, and returns their total size.
func sampleText(v *valueDraft) (sample []Range, size int) {
	const pieceBytes = 128
	random, first := rand.New(rand.NewPCG(1, 2)), v.offsets[0]
	for total := v.offsets[v.n] - first; size < min(total, fsstSampleBytes); {
		at := first + random.IntN(total)
		next, _ := slices.BinarySearch(v.offsets, at+1)
		at -= (at - v.offsets[next-1]) % pieceBytes
		end := min(at+pieceBytes, v.offsets[next])
		sample, size = append(sample, Range{int64(at), int64(end)}), size+end-at
	}
	return sample, size
}

// train keeps the best table of several rounds, and reports whether it is worth using.
func (c *symbolCoder) train(v *valueDraft) bool {
	sample, size := sampleText(v)
	c.install(nil)
	var best []symbol
	bestSize := 2*size + 1
	for round := 0; ; round++ {
		if coded := c.count(v.data, sample); coded < bestSize {
			best, bestSize = slices.Clone(c.symbols), coded
		}
		if round == fsstRounds {
			break
		}
		c.install(c.candidates(round < fsstRounds-1))
	}
	c.install(best)
	return isWorthCompressing(bestSize, size)
}

// appendCodes appends the codes of data from at to end.
func (c *symbolCoder) appendCodes(dst, data []byte, at, end int) []byte {
	n := len(dst)
	dst = reserve(dst, 2*(end-at))[:n+2*(end-at)]
	for at < end {
		text := peek(data, at)
		code, size := c.match(text, end-at)
		dst[n], dst[n+1] = code, byte(text)
		n += 1 + (int(code)+1)>>8 // the byte stays only after an escape
		at += size
	}
	return dst[:n]
}

// compressSymbols returns the values as FSST codes with their table, or nil if that gains little.
func compressSymbols(v *valueDraft) (*valueDraft, []byte) {
	size := len(v.bytes(0, v.n))
	if size < fsstMinBytes {
		return nil, nil
	}
	c := symbolCoders.Get().(*symbolCoder)
	defer symbolCoders.Put(c)
	if !c.train(v) {
		return nil, nil
	}
	coded := v.blank()
	coded.data, coded.offsets = make([]byte, 0, size*3/4), reserve(coded.offsets, v.n)
	for i := range v.n {
		coded.data = c.appendCodes(coded.data, v.data, v.offsets[i], v.offsets[i+1])
		coded.endValue()
	}
	const enabled = 1 << 24
	table := appendWord(nil, 8, fsstMagic<<32|enabled|uint64(len(c.symbols)))
	for _, s := range c.symbols {
		table = appendWord(table, 8, s.text)
	}
	for _, s := range c.symbols {
		table = append(table, s.size)
	}
	return &coded, padTo(table, fsstTableBytes)
}
