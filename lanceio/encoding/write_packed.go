package encoding

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/pb/enc21pb"
)

// packedPart is one field of a packed struct, with room for a run of its values.
type packedPart struct {
	field  arrow.Field
	values valueDraft
}

// blobDescription is what version 2.2 records of a blob. A kind of 0 puts it in the data file.
var blobDescription = arrow.StructOf(
	arrow.Field{Name: "kind", Type: arrow.PrimitiveTypes.Uint8},
	arrow.Field{Name: "position", Type: arrow.PrimitiveTypes.Uint64},
	arrow.Field{Name: "size", Type: arrow.PrimitiveTypes.Uint64},
	arrow.Field{Name: "blob_id", Type: arrow.PrimitiveTypes.Uint32},
	arrow.Field{Name: "blob_uri", Type: arrow.BinaryTypes.String},
)

func (e *Encoder) planPacked() error {
	row, _ := e.field().Type.(*arrow.StructType)
	switch {
	case e.Storage == StoreBlob && e.field().Type.ID() != arrow.LARGE_BINARY:
		return e.refuse(errs.Unsupported, "a blob column must be large binary, not %s", e.field().Type)
	case e.Storage == StoreBlob:
		row = blobLocation
	case e.Storage == StoreBlobV2:
		row = blobDescription
	}
	size, variable := 0, false
	for _, field := range row.Fields() {
		values, ok := valueDraft{}, !isListType(field.Type)
		if ok {
			values, ok = newValueDraft(field.Type)
		}
		if !ok || values.bits < 8 && !values.isVariable() || values.dims != nil && e.Minor == 1 {
			return e.refuse(errs.Unsupported, "a packed struct cannot hold the type %s", field.Type)
		}
		e.packed, size, variable = append(e.packed, packedPart{field, values}), size+values.size, variable || values.isVariable()
	}
	switch {
	case !variable:
		e.held.values = wordDraft(size)
	case e.Minor < 2:
		return e.refuse(errs.Unsupported, "packing values of varying width needs file version 2.2, and this is 2.%d", e.Minor)
	default:
		e.held.values, _ = newValueDraft(arrow.BinaryTypes.Binary)
	}
	return nil
}

func (e *Encoder) addPacked(in *input, from, to int) error {
	from, to = from+in.data.Offset(), to+in.data.Offset()
	for i := range e.packed {
		part, child := &e.packed[i], newInput(in.data.Children()[i])
		part.values.reset()
		if err := e.addChecked(&part.values, part.field.Type, &child, from, to); err != nil {
			return err
		}
		end, valid := child.run(from, to)
		for _, missing := range part.values.missing {
			valid = valid && missing == nil
		}
		if !valid || end < to {
			return e.refuse(errs.Unsupported, "its field %q has a null, which a packed struct cannot store", part.field.Name)
		}
	}
	v := &e.held.values
	for row := range to - from {
		for i := range e.packed {
			values := &e.packed[i].values
			value := values.bytes(row, row+1)
			v.data = append(appendWord(v.data, values.offsetSize, uint64(len(value))), value...)
		}
		v.endValue()
	}
	return nil
}

// addBlobs writes the values at once, and holds only where they went.
func (e *Encoder) addBlobs(in *input, from, to int) (err error) {
	v := &e.held.values
	for i := from; i < to; i++ {
		var at Extent
		if value := in.value(i); len(value) > 0 {
			if at, err = e.sink.WriteBuffer(value); err != nil {
				return err
			}
		}
		if e.Storage == StoreBlobV2 {
			v.data = append(v.data, 0)
		}
		v.data = appendWord(appendWord(v.data, 8, uint64(at.Off)), 8, uint64(at.Len))
		if e.Storage == StoreBlobV2 {
			v.data = appendWord(v.data, 8, 0) // no side file and no URI
		}
		v.endValue()
	}
	return nil
}

// markNullBlobs puts the definition level of each null where its position would be.
func markNullBlobs(v *valueDraft, def []uint16, shift int) {
	for i, level := range def {
		if level != 0 {
			view[uint64](v.data)[2*i] = uint64(level) << shift
		}
	}
}

func (e *Encoder) describePacked() *enc21pb.CompressiveEncoding {
	if v := &e.held.values; !v.isVariable() {
		packed := &enc21pb.PackedStruct{Values: flatEncoding(v.bits)}
		for _, part := range e.packed {
			packed.BitsPerValue = append(packed.BitsPerValue, uint64(8*part.values.size))
		}
		return &enc21pb.CompressiveEncoding{Compression: &enc21pb.CompressiveEncoding_PackedStruct{PackedStruct: packed}}
	}
	packed := &enc21pb.VariablePackedStruct{}
	for _, part := range e.packed {
		field := &enc21pb.VariablePackedStruct_FieldEncoding{Value: part.values.describe()}
		if part.values.isVariable() {
			field.Layout = &enc21pb.VariablePackedStruct_FieldEncoding_BitsPerLength{BitsPerLength: uint64(8 * part.values.offsetSize)}
		} else {
			field.Layout = &enc21pb.VariablePackedStruct_FieldEncoding_BitsPerValue{BitsPerValue: uint64(8 * part.values.size)}
		}
		packed.Fields = append(packed.Fields, field)
	}
	return &enc21pb.CompressiveEncoding{Compression: &enc21pb.CompressiveEncoding_VariablePackedStruct{VariablePackedStruct: packed}}
}
