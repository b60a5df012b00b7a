package batch

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// span is n consecutive rows of a source, or n nulls if source is negative.
type span struct{ source, start, n int }

// spans lists the rows of a result. Neighbouring spans are merged.
type spans struct {
	list  []span
	rows  int
	nulls bool
}

func (s *spans) add(source, start, n int) {
	if n == 0 {
		return
	}
	s.rows += n
	s.nulls = s.nulls || source < 0
	if len(s.list) > 0 {
		if last := &s.list[len(s.list)-1]; last.source == source && (source < 0 || last.start+last.n == start) {
			last.n += n
			return
		}
	}
	s.list = append(s.list, span{source, start, n})
}

// splice copies spans of sources of type t into one array.
func splice(t arrow.DataType, sources []arrow.ArrayData, picked spans) (arrow.ArrayData, error) {
	switch storage := storageOf(t).(type) {
	case *arrow.NullType:
		return array.NewData(t, picked.rows, []*memory.Buffer{nil}, nil, picked.rows, 0), nil
	case *arrow.BooleanType:
		values := spliceBits(sources, picked, func(data arrow.ArrayData) []byte { return buffer(data, 1) })
		return newData(t, picked.rows, spliceValidity(sources, picked), nil, values), nil
	case *arrow.StringType, *arrow.BinaryType:
		return spliceBinary[int32](t, sources, picked)
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		return spliceBinary[int64](t, sources, picked)
	case *arrow.StringViewType, *arrow.BinaryViewType:
		return spliceViews(t, sources, picked)
	case *arrow.ListType:
		return spliceList[int32](t, storage.Elem(), sources, picked)
	case *arrow.MapType:
		return spliceList[int32](t, storage.Elem(), sources, picked)
	case *arrow.LargeListType:
		return spliceList[int64](t, storage.Elem(), sources, picked)
	case *arrow.FixedSizeListType:
		return spliceChildren(t, storage.Fields(), int(storage.Len()), sources, picked)
	case *arrow.StructType:
		return spliceChildren(t, storage.Fields(), 1, sources, picked)
	case *arrow.DictionaryType:
		return spliceDictionary(t, storage, sources, picked)
	case arrow.FixedWidthDataType:
		return newData(t, picked.rows, spliceValidity(sources, picked), nil, spliceFixed(storage.Bytes(), sources, picked)), nil
	}
	return spliceSlowly(t, sources, picked)
}

func spliceValidity(sources []arrow.ArrayData, picked spans) []byte {
	if !picked.nulls && !slices.ContainsFunc(sources, func(data arrow.ArrayData) bool { return validity(data) != nil }) {
		return nil
	}
	return spliceBits(sources, picked, validity)
}

// spliceBits takes a missing bitmap as all set.
func spliceBits(sources []arrow.ArrayData, picked spans, bitmap func(arrow.ArrayData) []byte) []byte {
	out, at := allocate((picked.rows+7)/8), 0
	bitmaps := each(sources, bitmap)
	offsets := each(sources, arrow.ArrayData.Offset)
	for _, s := range picked.list {
		switch {
		case s.source < 0:
		case s.n == 1:
			if in := bitmaps[s.source]; in == nil || bitutil.BitIsSet(in, offsets[s.source]+s.start) {
				bitutil.SetBit(out, at)
			}
		case bitmaps[s.source] == nil:
			bitutil.SetBitsTo(out, int64(at), int64(s.n), true)
		default:
			bitutil.CopyBitmap(bitmaps[s.source], offsets[s.source]+s.start, s.n, out, at)
		}
		at += s.n
	}
	return out
}

func each[T any](sources []arrow.ArrayData, part func(arrow.ArrayData) T) []T {
	parts := make([]T, len(sources))
	for i, data := range sources {
		parts[i] = part(data)
	}
	return parts
}

func spliceFixed(width int, sources []arrow.ArrayData, picked spans) []byte {
	in := each(sources, func(data arrow.ArrayData) []byte {
		all := buffer(data, 1)
		return all[min(data.Offset()*width, len(all)):]
	})
	out, at := allocate(picked.rows*width), 0
	for _, s := range picked.list {
		size := s.n * width
		switch {
		case s.source < 0:
		case size == 8:
			*(*[8]byte)(out[at:]) = [8]byte(in[s.source][s.start*width:])
		default:
			copy(out[at:at+size], in[s.source][s.start*width:][:size])
		}
		at += size
	}
	return out
}

// spliceOffsets returns the new offsets and the spans of the values they point to.
func spliceOffsets[O offset](t arrow.DataType, sources []arrow.ArrayData, picked spans) ([]byte, spans, error) {
	in := each(sources, valuesOf[O])
	out, inner := make([]O, 1, picked.rows+1), spans{list: make([]span, 0, len(picked.list))}
	for _, s := range picked.list {
		if s.source < 0 {
			for range s.n {
				out = append(out, O(inner.rows))
			}
			continue
		}
		offsets := in[s.source][s.start : s.start+s.n+1]
		shift := O(inner.rows) - offsets[0]
		for _, end := range offsets[1:] {
			out = append(out, end+shift)
		}
		inner.add(s.source, int(offsets[0]), int(offsets[s.n]-offsets[0]))
	}
	return bytesOf(out), inner, checkOffset[O](t, inner.rows)
}

func spliceBinary[O offset](t arrow.DataType, sources []arrow.ArrayData, picked spans) (arrow.ArrayData, error) {
	offsets, inner, err := spliceOffsets[O](t, sources, picked)
	if err != nil {
		return nil, err
	}
	in := each(sources, func(data arrow.ArrayData) []byte { return buffer(data, 2) })
	out := make([]byte, 0, inner.rows)
	for _, s := range inner.list {
		out = append(out, in[s.source][s.start:s.start+s.n]...)
	}
	return newData(t, picked.rows, spliceValidity(sources, picked), nil, offsets, out), nil
}

func spliceViews(t arrow.DataType, sources []arrow.ArrayData, picked spans) (arrow.ArrayData, error) {
	valid := spliceValidity(sources, picked)
	raw := spliceFixed(arrow.ViewHeaderSizeBytes, sources, picked)
	headers, at := view[arrow.ViewHeader](raw), 0
	var out []byte
	for _, s := range picked.list {
		for range s.n {
			if header := &headers[at]; valid != nil && !bitutil.BitIsSet(valid, at) {
				*header = arrow.ViewHeader{}
			} else if !header.IsInline() {
				value := buffer(sources[s.source], 2+int(header.BufferIndex()))[header.BufferOffset():][:header.Len()]
				if err := checkOffset[int32](t, len(out)+len(value)); err != nil {
					return nil, err
				}
				header.SetIndexOffset(0, int32(len(out)))
				out = append(out, value...)
			}
			at++
		}
	}
	return newData(t, picked.rows, valid, nil, raw, out), nil
}

func childOf(sources []arrow.ArrayData, i int) []arrow.ArrayData {
	return each(sources, func(data arrow.ArrayData) arrow.ArrayData { return data.Children()[i] })
}

func spliceList[O offset](t, elem arrow.DataType, sources []arrow.ArrayData, picked spans) (arrow.ArrayData, error) {
	offsets, inner, err := spliceOffsets[O](t, sources, picked)
	if err != nil {
		return nil, err
	}
	child, err := splice(elem, childOf(sources, 0), inner)
	if err != nil {
		return nil, err
	}
	return newData(t, picked.rows, spliceValidity(sources, picked), []arrow.ArrayData{child}, offsets), nil
}

// spliceChildren serves types whose children hold width values for each row.
func spliceChildren(t arrow.DataType, fields []arrow.Field, width int, sources []arrow.ArrayData, picked spans) (arrow.ArrayData, error) {
	inner := spans{list: make([]span, 0, len(picked.list))}
	for _, s := range picked.list {
		if s.source >= 0 {
			s.start += sources[s.source].Offset()
		}
		inner.add(s.source, s.start*width, s.n*width)
	}
	children := make([]arrow.ArrayData, len(fields))
	for i, field := range fields {
		var err error
		if children[i], err = splice(field.Type, childOf(sources, i), inner); err != nil {
			Release(children[:i])
			return nil, err
		}
	}
	return newData(t, picked.rows, spliceValidity(sources, picked), children), nil
}

// spliceSlowly serves unions, list views and run-end arrays, which no table stores.
func spliceSlowly(t arrow.DataType, sources []arrow.ArrayData, picked spans) (arrow.ArrayData, error) {
	nulls := func(n int) arrow.Array {
		builder := array.NewBuilder(memory.DefaultAllocator, t)
		defer builder.Release()
		builder.AppendNulls(n)
		return builder.NewArray()
	}
	var pieces []arrow.Array
	defer func() { Release(pieces) }()
	for _, s := range picked.list {
		if s.source < 0 {
			pieces = append(pieces, nulls(s.n))
		} else {
			piece, _ := finish(array.NewSliceData(sources[s.source], int64(s.start), int64(s.start+s.n)), nil)
			pieces = append(pieces, piece)
		}
	}
	if len(pieces) == 0 {
		pieces = append(pieces, nulls(0))
	}
	joined := pieces[0]
	if len(pieces) > 1 {
		var err error
		if joined, err = array.Concatenate(pieces, memory.DefaultAllocator); err != nil {
			return nil, err
		}
		defer joined.Release()
	}
	joined.Data().Retain()
	return joined.Data(), nil
}
