package file

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/encoding"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/schema"
	"github.com/javelin/javelin/pb/file2pb"
)

// columnWriter is one stored column, and the sink of its encoder.
type columnWriter struct {
	*encoding.Encoder
	file    *Writer
	fieldID int32
	// position is that of the top-level field in a batch.
	position int
	pages    []*file2pb.ColumnMetadata_Page
	// kept is the size of the largest page so far, whose memory the encoder reuses.
	kept int
}

// addColumns adds the columns of a field, whose ancestors spec describes.
func (w *Writer) addColumns(position int, field *schema.Field, spec encoding.ColumnSpec) error {
	named := field.Arrow
	named.Name = field.Path()
	spec.Fields = append(slices.Clip(spec.Fields), named)
	whole := isStoredWhole(field)
	if whole || w.version == V2_0 {
		c := &columnWriter{file: w, fieldID: field.ID, position: position}
		own := spec
		own.Storage = storageFor(field)
		var err error
		if c.Encoder, err = encoding.NewEncoder(own, c); err != nil {
			return err
		}
		w.columns = append(w.columns, c)
	}
	for i := 0; i < len(field.Children) && !whole; i++ {
		below := spec
		below.Children = append(slices.Clip(spec.Children), i)
		if err := w.addColumns(position, field.Children[i], below); err != nil {
			return err
		}
	}
	return nil
}

func storageFor(field *schema.Field) encoding.Storage {
	switch {
	case field.IsBlobV2():
		return encoding.StoreBlobV2
	case field.IsBlob():
		return encoding.StoreBlob
	case field.IsJSON():
		return encoding.StoreJSON
	case isPacked(field) && len(field.Children) > 0:
		return encoding.StorePacked
	}
	return encoding.StorePlain
}

func (c *columnWriter) footprint() int { return max(c.kept, c.HeldBytes()) }

func (c *columnWriter) flush() error {
	c.kept = c.footprint()
	return c.Flush()
}

func (c *columnWriter) WriteBuffer(data []byte) (encoding.Extent, error) {
	return c.file.writeBuffer(data)
}

func (c *columnWriter) AddPage(info encoding.PageInfo, firstRow int64) {
	page := &file2pb.ColumnMetadata_Page{Length: uint64(info.Rows), Priority: uint64(firstRow), Encoding: directEncoding(info.Encoding)}
	for _, buffer := range info.Buffers {
		page.BufferOffsets, page.BufferSizes = append(page.BufferOffsets, uint64(buffer.Off)), append(page.BufferSizes, uint64(buffer.Len))
	}
	c.pages = append(c.pages, page)
}

func directEncoding(stored []byte) *file2pb.Encoding {
	return &file2pb.Encoding{Location: &file2pb.Encoding_Direct{Direct: &file2pb.DirectEncoding{Encoding: stored}}}
}

func checkBatch(rows arrow.RecordBatch, s *schema.Schema) error {
	if int(rows.NumCols()) != len(s.Fields) {
		return errs.New(errs.Invalid, "a batch has %d columns, but the file has %d", rows.NumCols(), len(s.Fields))
	}
	for i, field := range s.Fields {
		if given := rows.Column(i).DataType(); !fits(given, field.Arrow.Type) {
			return errs.New(errs.Invalid, "column %q is %s, but a batch has %s for it", field.Name, field.Arrow.Type, given)
		}
	}
	return nil
}

// fits reports whether arrays of the given type can be stored as the wanted one without a cast.
func fits(given, wanted arrow.DataType) bool {
	if extension, ok := given.(arrow.ExtensionType); ok {
		given = extension.StorageType()
	}
	if family(given.ID()) != family(wanted.ID()) {
		return false
	}
	switch wanted := wanted.(type) {
	case arrow.BinaryDataType:
		return true
	case *arrow.DictionaryType:
		given := given.(*arrow.DictionaryType)
		return arrow.TypeEqual(given.IndexType, wanted.IndexType) && fits(given.ValueType, wanted.ValueType)
	case arrow.NestedType:
		if list, ok := wanted.(*arrow.FixedSizeListType); ok && list.Len() != given.(*arrow.FixedSizeListType).Len() {
			return false
		}
		return slices.EqualFunc(given.(arrow.NestedType).Fields(), wanted.Fields(), func(a, b arrow.Field) bool { return fits(a.Type, b.Type) })
	}
	return arrow.TypeEqual(given, wanted)
}

func family(id arrow.Type) arrow.Type {
	switch id {
	case arrow.LARGE_STRING, arrow.STRING_VIEW:
		return arrow.STRING
	case arrow.LARGE_BINARY, arrow.BINARY_VIEW:
		return arrow.BINARY
	case arrow.LARGE_LIST:
		return arrow.LIST
	}
	return id
}
