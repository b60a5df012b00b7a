package encoding

import (
	"encoding/binary"

	"github.com/javelin/javelin/pb/enc21pb"
)

// runCodec is run-length encoding: values, and how often each repeats.
type runCodec struct {
	size, lengthSize int
	form             form
}

func newRunCodec(e *enc21pb.Rle, f form) (codec, error) {
	bits, err := wordBits(e.GetValues())
	if err != nil {
		return nil, err
	}
	lengthBits, err := wordBits(e.GetRunLengths())
	return runCodec{bits / 8, lengthBits / 8, f}, err
}

func (c runCodec) width() int { return 8 * c.size }

func (c runCodec) decode(_ *scratch, buffers [][]byte, _ int, spans []Range, out *values) error {
	var runs, lengths []byte
	switch block := buffers[0]; {
	case c.form == inChunk && len(buffers) >= 2:
		runs, lengths = buffers[0], buffers[1]
	case c.form == inBlock && len(block) >= 8 && binary.LittleEndian.Uint64(block) <= uint64(len(block)-8):
		split := 8 + binary.LittleEndian.Uint64(block)
		runs, lengths = block[8:split], block[split:]
	default:
		return errShort("rle")
	}
	count, wanted := min(len(runs)/c.size, len(lengths)/c.lengthSize), countRows(spans)
	if c.lengthSize == 1 && wanted > 255*count {
		return errShort("rle")
	}
	dst, err := out.extend(wanted, 8*c.size)
	if err != nil {
		return err
	}
	switch runs = runs[:count*c.size]; c.size {
	case 1:
		return expandRuns(dst, runs, lengths, c.lengthSize, spans)
	case 2:
		return expandRuns(view[uint16](dst), view[uint16](runs), lengths, c.lengthSize, spans)
	case 4:
		return expandRuns(view[uint32](dst), view[uint32](runs), lengths, c.lengthSize, spans)
	}
	return expandRuns(view[uint64](dst), view[uint64](runs), lengths, c.lengthSize, spans)
}

func expandRuns[T word](dst, runs []T, lengths []byte, lengthSize int, spans []Range) error {
	next, runEnd := 0, int64(0)
	var value T
	for _, span := range spans {
		for at := span.Start; at < span.End; {
			for runEnd <= at {
				if next >= len(runs) {
					return errShort("rle")
				}
				if lengthSize == 1 {
					runEnd += int64(lengths[next])
				} else {
					runEnd += int64(min(wordAt(lengths, lengthSize, next), maxArrayBytes))
				}
				value = runs[next]
				next++
			}
			n := int(min(runEnd, span.End) - at)
			// Writing in eights may overshoot; the next run puts that right.
			i := 0
			for ; i < n && i+8 <= len(dst); i += 8 {
				eight := (*[8]T)(dst[i:])
				eight[0], eight[1], eight[2], eight[3] = value, value, value, value
				eight[4], eight[5], eight[6], eight[7] = value, value, value, value
			}
			for ; i < n; i++ {
				dst[i] = value
			}
			dst, at = dst[n:], at+int64(n)
		}
	}
	return nil
}
