package dataset

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sort"

	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/pb/tablepb"
)

// idRun says that count rows from offset on have consecutive ids.
type idRun struct {
	first         RowID
	offset, count uint32
}

const idRunBytes = 16

// idSequence gives the stable id of each row of a fragment, in row order.
type idSequence []idRun

// find returns the index of the run that holds offset.
func (q idSequence) find(offset uint32) int {
	return sort.Search(len(q), func(i int) bool { return q[i].offset+q[i].count > offset })
}

// fill sets ids[i] to the id at offsets[i]. The offsets ascend.
func (q idSequence) fill(ids []uint64, offsets []uint32) {
	for i, offset := range offsets {
		if offset >= q[0].offset+q[0].count {
			q = q[q.find(offset):]
		}
		ids[i] = uint64(q[0].first) + uint64(offset-q[0].offset)
	}
}

var errBadSequence = errors.New("a sequence of row ids is malformed")

// parseSequence decodes a RowIdSequence that must have an id for each of rows.
func parseSequence(data []byte, rows int64) (idSequence, error) {
	stored := &tablepb.RowIdSequence{}
	if err := proto.Unmarshal(data, stored); err != nil {
		return nil, err
	}
	b := sequenceBuilder{}
	for _, segment := range stored.Segments {
		if err := b.addSegment(segment); err != nil {
			return nil, err
		}
	}
	if b.malformed {
		return nil, errBadSequence
	}
	if int64(b.rows) != rows {
		return nil, fmt.Errorf("a fragment of %d rows has %d row ids", rows, b.rows)
	}
	return b.runs, nil
}

type sequenceBuilder struct {
	runs      idSequence
	rows      uint32
	malformed bool
}

// add appends the ids from start up to end.
func (b *sequenceBuilder) add(start, end uint64) {
	if end < start || end-start > uint64(math.MaxUint32-b.rows) {
		b.malformed = true
		return
	}
	count := uint32(end - start)
	if last := len(b.runs) - 1; last >= 0 && uint64(b.runs[last].first)+uint64(b.runs[last].count) == start {
		b.runs[last].count += count
	} else if count > 0 {
		b.runs = append(b.runs, idRun{RowID(start), b.rows, count})
	}
	b.rows += count
}

func (b *sequenceBuilder) addSegment(segment *tablepb.U64Segment) error {
	addOne := func(id uint64) { b.add(id, id+1) }
	switch s := segment.Segment.(type) {
	case *tablepb.U64Segment_Range_:
		b.add(s.Range.Start, s.Range.End)
	case *tablepb.U64Segment_RangeWithHoles_:
		next := s.RangeWithHoles.Start
		err := eachNumber(s.RangeWithHoles.Holes, func(hole uint64) {
			b.add(next, hole)
			next = hole + 1
		})
		b.add(next, s.RangeWithHoles.End)
		return err
	case *tablepb.U64Segment_RangeWithBitmap_:
		r := s.RangeWithBitmap
		if r.End < r.Start || r.End-r.Start > 8*uint64(len(r.Bitmap)) {
			return errBadSequence
		}
		for i := range r.End - r.Start {
			if r.Bitmap[i/8]>>(i%8)&1 != 0 {
				addOne(r.Start + i)
			}
		}
	case *tablepb.U64Segment_SortedArray:
		return eachNumber(s.SortedArray, addOne)
	case *tablepb.U64Segment_Array:
		return eachNumber(s.Array, addOne)
	default:
		return errs.New(errs.Unsupported, "an unknown kind of row id segment")
	}
	return nil
}

func eachNumber(array *tablepb.EncodedU64Array, visit func(uint64)) error {
	var (
		base  uint64
		words []byte
		width int
	)
	switch a := array.GetArray().(type) {
	case *tablepb.EncodedU64Array_U16Array_:
		base, words, width = a.U16Array.Base, a.U16Array.Offsets, 2
	case *tablepb.EncodedU64Array_U32Array_:
		base, words, width = a.U32Array.Base, a.U32Array.Offsets, 4
	case *tablepb.EncodedU64Array_U64Array_:
		words, width = a.U64Array.Values, 8
	}
	if width == 0 || len(words)%width != 0 {
		return errBadSequence
	}
	for ; len(words) > 0; words = words[width:] {
		var word [8]byte
		copy(word[:], words[:width])
		visit(base + binary.LittleEndian.Uint64(word[:]))
	}
	return nil
}
