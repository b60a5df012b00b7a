package encoding

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/pb/enc20pb"
)

// maxStringItems keeps the indices of a 2.0 dictionary of plain strings within a byte.
const maxStringItems = 250

// arrayWriter builds the buffers of a 2.0 page while it describes them.
type arrayWriter struct{ buffers [][]byte }

// writeArrayPage writes the rows held as a page of version 2.0.
func (e *Encoder) writeArrayPage() error {
	var w arrayWriter
	var tree *enc20pb.ArrayEncoding
	v, dt := &e.held.values, e.field().Type
	nulls := make([]byte, len(e.held.def))
	for i, def := range e.held.def {
		nulls[i] = byte(def)
	}
	switch {
	case e.packed != nil:
		if e.Storage == StoreBlob {
			markNullBlobs(v, e.held.def, 0)
		}
		tree = w.packed(e.packed, v)
	case dt.ID() == arrow.STRUCT:
		tree = &enc20pb.ArrayEncoding{ArrayEncoding: &enc20pb.ArrayEncoding_Struct{Struct: &enc20pb.SimpleStruct{}}}
	case isListType(dt):
		list := &enc20pb.List{NumItems: uint64(v.offsets[v.n])}
		list.Offsets, list.NullOffsetAdjustment = w.ends(v, nulls)
		tree = &enc20pb.ArrayEncoding{ArrayEncoding: &enc20pb.ArrayEncoding_List{List: list}}
	case e.dictionary != nil:
		items := &e.dictionary.items
		var nullItems []byte
		if len(nulls) > 0 {
			nullItems = append(make([]byte, items.n), 1)
			for i, null := range nulls {
				if null != 0 {
					copy(v.bytes(i, i+1), appendWord(nil, v.size, uint64(items.n)))
				}
			}
			items.addBlanks(1)
		}
		if err := e.finishDictionary(); err != nil {
			return err
		}
		tree = w.dictionary(v, items, nullItems)
	case dt.ID() == arrow.STRING && e.Storage == StorePlain:
		tree = w.strings(v, nulls)
	default:
		tree = w.values(v, nulls)
	}
	return e.writePage(tree, v.n, e.firstRow, w.buffers)
}

func (w *arrayWriter) buffer(data []byte) *enc20pb.Buffer {
	w.buffers = append(w.buffers, data)
	return &enc20pb.Buffer{BufferIndex: uint32(len(w.buffers) - 1)}
}

func flatArray(bits int, buffer *enc20pb.Buffer) *enc20pb.ArrayEncoding {
	return &enc20pb.ArrayEncoding{ArrayEncoding: &enc20pb.ArrayEncoding_Flat{Flat: &enc20pb.Flat{BitsPerValue: uint64(bits), Buffer: buffer}}}
}

// nullable wraps n values. nulls has a byte for each, and may end early.
func (w *arrayWriter) nullable(values *enc20pb.ArrayEncoding, nulls []byte, n int) *enc20pb.ArrayEncoding {
	nullable := &enc20pb.Nullable{Nullability: &enc20pb.Nullable_NoNulls{NoNulls: &enc20pb.Nullable_NoNull{Values: values}}}
	if len(nulls) > 0 {
		validity := flatArray(1, w.buffer(appendBits(nil, nulls, n, true)))
		nullable.Nullability = &enc20pb.Nullable_SomeNulls{SomeNulls: &enc20pb.Nullable_SomeNull{Validity: validity, Values: values}}
	}
	return &enc20pb.ArrayEncoding{ArrayEncoding: &enc20pb.ArrayEncoding_Nullable{Nullable: nullable}}
}

// ends stores where each value ends, and returns what was added to mark a null.
func (w *arrayWriter) ends(v *valueDraft, nulls []byte) (*enc20pb.ArrayEncoding, uint64) {
	ends, mark := make([]uint64, v.n), uint64(v.offsets[v.n])+1
	for i := range ends {
		if ends[i] = uint64(v.offsets[i+1]); i < len(nulls) && nulls[i] != 0 {
			ends[i] += mark
		}
	}
	return w.nullable(flatArray(64, w.buffer(arrow.GetBytes(ends))), nil, 0), mark
}

func (w *arrayWriter) values(v *valueDraft, nulls []byte) *enc20pb.ArrayEncoding {
	switch {
	case v.isVariable():
		binary := &enc20pb.Binary{}
		binary.Indices, binary.NullAdjustment = w.ends(v, nulls)
		binary.Bytes = flatArray(8, w.buffer(v.data))
		return &enc20pb.ArrayEncoding{ArrayEncoding: &enc20pb.ArrayEncoding_Binary{Binary: binary}}
	case len(nulls) == v.n && !slices.Contains(nulls, 0):
		nullable := &enc20pb.Nullable{Nullability: &enc20pb.Nullable_AllNulls{AllNulls: &enc20pb.Nullable_AllNull{}}}
		return &enc20pb.ArrayEncoding{ArrayEncoding: &enc20pb.ArrayEncoding_Nullable{Nullable: nullable}}
	}
	data := v.data
	if v.bits == 1 {
		data = v.appendFlat(nil, 0, v.n)
	}
	return w.fixed(v, nulls, w.buffer(data))
}

func (w *arrayWriter) fixed(v *valueDraft, nulls []byte, data *enc20pb.Buffer) *enc20pb.ArrayEncoding {
	tree, n := flatArray(v.bits, data), v.n*v.size/max(v.bits/8, 1)
	for i, dim := range slices.Backward(v.dims) {
		list := &enc20pb.FixedSizeList{Dimension: uint32(dim), Items: w.nullable(tree, v.missing[i], n)}
		tree, n = &enc20pb.ArrayEncoding{ArrayEncoding: &enc20pb.ArrayEncoding_FixedSizeList{FixedSizeList: list}}, n/dim
	}
	return w.nullable(tree, nulls, n)
}

func (w *arrayWriter) dictionary(indices, items *valueDraft, nullItems []byte) *enc20pb.ArrayEncoding {
	dictionary := &enc20pb.Dictionary{Indices: w.values(indices, nil), Items: w.values(items, nullItems), NumDictionaryItems: uint32(items.n)}
	return &enc20pb.ArrayEncoding{ArrayEncoding: &enc20pb.ArrayEncoding_Dictionary{Dictionary: dictionary}}
}

// strings uses a dictionary if few are distinct. Its index 0 is null.
func (w *arrayWriter) strings(v *valueDraft, nulls []byte) *enc20pb.ArrayEncoding {
	items, wide := splitDictionary(v, min(v.n/2, maxStringItems))
	if items == nil || v.n < minDictionaryValues {
		return w.values(v, nulls)
	}
	indices := wordDraft(1)
	indices.addBlanks(v.n)
	for i, index := range view[uint32](wide.data) {
		if i >= len(nulls) || nulls[i] == 0 {
			indices.data[i] = byte(index + 1)
		}
	}
	return w.dictionary(&indices, items, nil)
}

func (w *arrayWriter) packed(parts []packedPart, v *valueDraft) *enc20pb.ArrayEncoding {
	packed := &enc20pb.PackedStruct{Buffer: w.buffer(v.data)}
	for i := range parts {
		packed.Inner = append(packed.Inner, w.fixed(&parts[i].values, nil, packed.Buffer))
	}
	return &enc20pb.ArrayEncoding{ArrayEncoding: &enc20pb.ArrayEncoding_PackedStruct{PackedStruct: packed}}
}
