package encoding

import (
	"encoding/binary"

	"github.com/javelin/javelin/pb/enc21pb"
)

// codec undoes one compressive encoding of a chunk or a block.
type codec interface {
	// decode appends some of the n values that buffers hold. The spans are
	// ascending, disjoint and within n. It may change the slice buffers.
	decode(s *scratch, buffers [][]byte, n int, spans []Range, out *values) error
	// width is the bits of a decoded value, or 0 if that varies.
	width() int
}

// form is how an encoding frames its bytes.
type form uint8

const (
	inChunk form = iota // the buffers of a mini-block
	inBlock             // one buffer: levels, or a dictionary
)

// maxValueBits bounds a fixed-width value, so that no product of sizes overflows.
const maxValueBits = 1 << 32

func errShort(what string) error {
	return corrupt("a buffer of %s is too short for its values", what)
}

func compile(e *enc21pb.CompressiveEncoding, f form) (codec, error) {
	switch c := e.GetCompression().(type) {
	case *enc21pb.CompressiveEncoding_Flat:
		bits, err := flatBits(e)
		return flatCodec{bits}, err
	case *enc21pb.CompressiveEncoding_Variable:
		bits, err := offsetBits(e)
		return variableCodec{offsetBytes: bits / 8, form: f}, err
	case *enc21pb.CompressiveEncoding_InlineBitpacking:
		if c.InlineBitpacking.GetValues() != nil {
			return nil, unsupported("inline_bitpacking with buffer compression")
		}
		return newBitpackCodec(c.InlineBitpacking.GetUncompressedBitsPerValue(), nil)
	case *enc21pb.CompressiveEncoding_OutOfLineBitpacking:
		packed := c.OutOfLineBitpacking.GetValues().GetFlat()
		if packed == nil || packed.Data != nil {
			return nil, unsupported("out_of_line_bitpacking of %s", variantName(c.OutOfLineBitpacking.GetValues()))
		}
		return newBitpackCodec(c.OutOfLineBitpacking.GetUncompressedBitsPerValue(), &packed.BitsPerValue)
	case *enc21pb.CompressiveEncoding_Fsst:
		bits, err := offsetBits(c.Fsst.GetValues())
		if err != nil {
			return nil, err
		}
		table, err := parseSymbols(c.Fsst.GetSymbolTable())
		return fsstCodec{table, variableCodec{offsetBytes: bits / 8, form: f}}, err
	case *enc21pb.CompressiveEncoding_Rle:
		return newRunCodec(c.Rle, f)
	case *enc21pb.CompressiveEncoding_ByteStreamSplit:
		bits, err := wordBits(c.ByteStreamSplit.GetValues())
		return splitCodec{bits / 8}, err
	case *enc21pb.CompressiveEncoding_General:
		scheme, err := schemeOf(c.General)
		if err != nil {
			return nil, err
		}
		inner, err := compile(c.General.GetValues(), f)
		return generalCodec{scheme, inner}, err
	case *enc21pb.CompressiveEncoding_FixedSizeList:
		return newListCodec(c.FixedSizeList)
	case *enc21pb.CompressiveEncoding_PackedStruct:
		return newPackedCodec(c.PackedStruct.GetBitsPerValue())
	case *enc21pb.CompressiveEncoding_Constant:
		if isAllNull(e) {
			return nullElementsCodec{}, nil
		}
	}
	return nil, unsupported("encoding %s", variantName(e))
}

// compileWords is compile for unsigned numbers: levels, or dictionary indices.
func compileWords(e *enc21pb.CompressiveEncoding, f form, allowed func(bits uint64) bool) (codec, error) {
	c, err := compile(e, f)
	if err == nil && !allowed(uint64(c.width())) {
		return nil, corrupt("levels or indices are %d bits wide", c.width())
	}
	return c, err
}

// compileLevels returns nil for no encoding.
func compileLevels(e *enc21pb.CompressiveEncoding) (codec, error) {
	if e == nil {
		return nil, nil
	}
	return compileWords(e, inBlock, func(bits uint64) bool { return bits == 16 })
}

// decodeLevels returns nil for no codec. The result lives in into.
func decodeLevels(c codec, s *scratch, block [][]byte, n int, spans []Range, into *values) ([]uint16, error) {
	if c == nil {
		return nil, nil
	}
	err := c.decode(s, block, n, spans, into.reuse(shapeFixed, 16))
	return view[uint16](into.data), err
}

func flatBits(e *enc21pb.CompressiveEncoding) (int, error) {
	flat := e.GetFlat()
	switch {
	case flat == nil:
		return 0, unsupported("encoding %s in place of flat", variantName(e))
	case flat.Data != nil:
		return 0, unsupported("flat with buffer compression")
	case flat.BitsPerValue == 0 || flat.BitsPerValue > maxValueBits:
		return 0, corrupt("values are %d bits wide", flat.BitsPerValue)
	}
	return int(flat.BitsPerValue), nil
}

func wordBits(e *enc21pb.CompressiveEncoding) (int, error) {
	bits, err := flatBits(e)
	if err == nil && !isWordBits(uint64(bits)) {
		return 0, unsupported("a word of %d bits", bits)
	}
	return bits, err
}

func offsetBits(e *enc21pb.CompressiveEncoding) (int, error) {
	variable := e.GetVariable()
	if variable == nil {
		return 0, unsupported("encoding %s in place of variable", variantName(e))
	}
	if variable.Values != nil {
		return 0, unsupported("variable with buffer compression")
	}
	bits, err := flatBits(variable.Offsets)
	if err == nil && bits != 32 && bits != 64 {
		return 0, corrupt("offsets are %d bits wide", bits)
	}
	return bits, err
}

type flatCodec struct{ bits int }

func (c flatCodec) width() int { return c.bits }

func (c flatCodec) decode(_ *scratch, buffers [][]byte, n int, spans []Range, out *values) error {
	if len(buffers[0])*8 < n*c.bits {
		return errShort("flat")
	}
	for _, span := range spans {
		if err := out.appendFixed(buffers[0], int(span.Start)*c.bits, int(span.Len()), c.bits); err != nil {
			return err
		}
	}
	return nil
}

type variableCodec struct {
	offsetBytes int
	form        form
}

func (variableCodec) width() int { return 0 }

func (c variableCodec) decode(_ *scratch, buffers [][]byte, n int, spans []Range, out *values) error {
	if out.shape != shapeVariable {
		return errTypeMismatch()
	}
	offsets, data := buffers[0], buffers[0]
	if c.form == inBlock {
		if len(data) < 2*c.offsetBytes {
			return errShort("variable")
		}
		start := wordAt(data, c.offsetBytes, 1)
		if binary.LittleEndian.Uint32(data) != uint32(8*c.offsetBytes) || start > uint64(len(data)) {
			return corrupt("a block of variable-width values has a bad header")
		}
		offsets, data = data[2*c.offsetBytes:], data[start:]
	}
	if n > 0 && len(offsets)/c.offsetBytes <= n {
		return errShort("variable")
	}
	for _, span := range spans {
		var err error
		if c.offsetBytes == 4 {
			err = appendVariable(out, view[uint32](offsets)[span.Start:span.End+1], data)
		} else {
			err = appendVariable(out, view[uint64](offsets)[span.Start:span.End+1], data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func errBadOffsets() error { return corrupt("offsets run backwards or past the end of their buffer") }

func appendVariable[O uint32 | uint64](out *values, offsets []O, data []byte) error {
	first, last := offsets[0], offsets[len(offsets)-1]
	if first > last || uint64(last) > uint64(len(data)) {
		return errBadOffsets()
	}
	shift := O(len(out.data)) - first
	dst, err := out.extendData(int(last - first))
	if err != nil {
		return err
	}
	copy(dst, data[first:last])
	offsets = offsets[1:]
	ends := out.extendOffsets(len(offsets))[:len(offsets)]
	previous := first
	for i, offset := range offsets {
		if offset < previous {
			return errBadOffsets()
		}
		ends[i], previous = int32(offset+shift), offset
	}
	return nil
}

// splitCodec is byte-stream split: byte 0 of every value, then byte 1, and so on.
type splitCodec struct{ size int }

func (c splitCodec) width() int { return 8 * c.size }

func (c splitCodec) decode(_ *scratch, buffers [][]byte, n int, spans []Range, out *values) error {
	src := buffers[0]
	if len(src) < n*c.size {
		return errShort("byte_stream_split")
	}
	for _, span := range spans {
		count := int(span.Len())
		dst, err := out.extend(count, 8*c.size)
		if err != nil {
			return err
		}
		stream := func(i int) []byte { return src[i*n+int(span.Start):][:count] }
		if c.size < 4 {
			for b := range c.size {
				for i, value := range stream(b) {
					dst[i*c.size+b] = value
				}
			}
			continue
		}
		words, step := view[uint32](dst), c.size/4
		for half := range step {
			b0, b1, b2, b3 := stream(4*half), stream(4*half+1), stream(4*half+2), stream(4*half+3)
			for i := range count {
				words[i*step+half] = uint32(b0[i]) | uint32(b1[i])<<8 | uint32(b2[i])<<16 | uint32(b3[i])<<24
			}
		}
	}
	return nil
}
