package file

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/lanceio/encoding"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/schema"
	"github.com/javelin/javelin/pb/file2pb"
	"github.com/javelin/javelin/pb/filepb"
)

// Version is a version of the file format.
type Version uint8

// The versions that can be read, oldest first.
const (
	V0_1 Version = iota + 1
	V2_0
	V2_1
	V2_2
)

func (v Version) String() string {
	if v < V0_1 || v > V2_2 {
		return fmt.Sprintf("version(%d)", uint8(v))
	}
	return [...]string{"0.1", "2.0", "2.1", "2.2"}[v-V0_1]
}

const (
	magic       = "LANC"
	footerBytes = 40
	// tailBytes is what Open reads before it knows how long the metadata is.
	tailBytes = 64 << 10
	// maxMetadataBytes bounds the schema, the column metadata and any one global buffer.
	maxMetadataBytes = 1 << 31
	maxRows          = 1 << 48
)

// Metadata is all that a file says about itself. It must not be changed.
type Metadata struct {
	Version Version
	Schema  *schema.Schema
	Rows    int64
	// Columns counts the stored columns. A nested field takes several.
	Columns int
	// GlobalBuffers counts the buffers that belong to no column; the schema is the first.
	GlobalBuffers int
	// Size is the length of the file.
	Size int64
	// DataBytes is all that lies before the column metadata, less the global buffers.
	DataBytes int64
	// ColumnMetadataBytes is the encodings and page lists of the columns, and their offset table.
	ColumnMetadataBytes int64
	// GlobalBufferBytes is the sum of the global buffers.
	GlobalBufferBytes int64
	// FooterBytes is the rest: the offset table of the global buffers, and the footer.
	FooterBytes int64

	columns []storedColumn
	globals []globalBuffer
	// columnOf gives the column of each field of Schema that has one.
	columnOf map[int32]int
}

type storedColumn struct {
	field *schema.Field // of the file's own schema; nil if that has too few
	pages []encoding.PageInfo
	// starts has the first row of each page, then the row count.
	starts []int64
}

func (c *storedColumn) rows() int64 { return c.starts[len(c.starts)-1] }

type globalBuffer struct {
	extent encoding.Extent
	// content is set if the buffer arrived with the metadata.
	content []byte
}

// heldBytes returns the memory that the metadata keeps alive.
func (m *Metadata) heldBytes() int64 {
	const mapEntryBytes = 40
	size := int(unsafe.Sizeof(*m)) + mapEntryBytes*len(m.columnOf) +
		cap(m.columns)*int(unsafe.Sizeof(storedColumn{})) + cap(m.globals)*int(unsafe.Sizeof(globalBuffer{}))
	for _, column := range m.columns {
		size += 8*cap(column.starts) + cap(column.pages)*int(unsafe.Sizeof(encoding.PageInfo{}))
		for _, page := range column.pages {
			size += cap(page.Encoding) + cap(page.Buffers)*int(unsafe.Sizeof(encoding.Extent{}))
		}
	}
	for _, global := range m.globals {
		size += cap(global.content)
	}
	return int64(size) + m.Schema.Size()
}

// tail is the end of a file, from start on.
type tail struct {
	src   *source
	start int64
	data  []byte
}

// reach extends the tail back to offset, with one read if it does not cover that yet.
func (t *tail) reach(offset int64) error {
	if offset >= t.start {
		return nil
	}
	if t.src.size-offset > maxMetadataBytes {
		return corrupt("its metadata is said to take %d bytes", t.src.size-offset)
	}
	data := make([]byte, t.src.size-offset)
	copy(data[t.start-offset:], t.data)
	if err := t.src.ReadAt(data[:t.start-offset], offset); err != nil {
		return err
	}
	t.start, t.data = offset, data
	return nil
}

func (t *tail) bytes(e encoding.Extent) []byte { return t.data[e.Off-t.start:][:e.Len] }

func (t *tail) extent(offset, length uint64) (encoding.Extent, error) {
	if size := uint64(t.src.size); offset > size || length > size-offset {
		return encoding.Extent{}, errOutside(offset, length)
	}
	return encoding.Extent{Off: int64(offset), Len: int64(length)}, nil
}

// table reads count pairs of position and size.
func (t *tail) table(offset uint64, count uint32) ([]encoding.Extent, error) {
	whole, err := t.extent(offset, 16*uint64(count))
	if err == nil {
		err = t.reach(whole.Off)
	}
	if err != nil {
		return nil, err
	}
	entries, extents := t.bytes(whole), make([]encoding.Extent, count)
	for i := range extents {
		if extents[i], err = t.extent(binary.LittleEndian.Uint64(entries[16*i:]), binary.LittleEndian.Uint64(entries[16*i+8:])); err != nil {
			return nil, err
		}
	}
	return extents, nil
}

func readMetadata(src *source) (*Metadata, error) {
	t := &tail{src: src, start: src.size}
	if err := t.reach(max(src.size-tailBytes, 0)); err != nil {
		return nil, err
	}
	if len(t.data) < 8 || !bytes.HasSuffix(t.data, []byte(magic)) {
		return nil, corrupt("it does not end as a Lance file does, and may be cut off")
	}
	m := &Metadata{Size: src.size}
	end := t.data[len(t.data)-8:]
	switch major, minor := binary.LittleEndian.Uint16(end), binary.LittleEndian.Uint16(end[2:]); [2]uint16{major, minor} {
	case [2]uint16{0, 1}, [2]uint16{0, 2}:
		m.Version = V0_1
		return m, m.parseLegacy(t)
	case [2]uint16{0, 3}, [2]uint16{2, 0}:
		m.Version = V2_0
	case [2]uint16{2, 1}:
		m.Version = V2_1
	case [2]uint16{2, 2}:
		m.Version = V2_2
	default:
		return nil, errs.New(errs.Unsupported, "file version %d.%d is not supported; rewrite the table with file version 2.2 or earlier", major, minor)
	}
	return m, m.parse(t)
}

func (m *Metadata) parse(t *tail) error {
	if len(t.data) < footerBytes {
		return corrupt("it is shorter than a footer")
	}
	footer := t.data[len(t.data)-footerBytes:]
	columnsAt, columnTableAt := binary.LittleEndian.Uint64(footer), binary.LittleEndian.Uint64(footer[8:])
	globalTableAt := binary.LittleEndian.Uint64(footer[16:])
	if columnsAt > columnTableAt || columnTableAt > globalTableAt {
		return corrupt("the sections that its footer lists are out of order")
	}
	globals, err := t.table(globalTableAt, binary.LittleEndian.Uint32(footer[24:]))
	if err != nil {
		return err
	}
	if len(globals) == 0 {
		return corrupt("it has no schema")
	}
	if err := t.reach(min(globals[0].Off, int64(columnsAt))); err != nil {
		return err
	}
	columns, err := t.table(columnTableAt, binary.LittleEndian.Uint32(footer[28:]))
	if err != nil {
		return err
	}
	if err := m.parseDescriptor(t.bytes(globals[0])); err != nil {
		return err
	}
	m.globals = make([]globalBuffer, len(globals))
	for i, extent := range globals {
		m.globals[i].extent = extent
		if m.GlobalBufferBytes += extent.Len; m.GlobalBufferBytes > int64(columnsAt) {
			return corrupt("its global buffers overlap")
		}
		if i > 0 && extent.Off >= t.start {
			m.globals[i].content = bytes.Clone(t.bytes(extent))
		}
	}
	m.columns = make([]storedColumn, len(columns))
	next := int64(columnsAt)
	for i, extent := range columns {
		if extent.Off < next {
			return corrupt("the metadata of column %d is out of place", i)
		}
		next = extent.Off + extent.Len
		if m.columns[i], err = m.parseColumn(t, t.bytes(extent)); err != nil {
			return fmt.Errorf("column %d: %w", i, err)
		}
	}
	m.Columns, m.GlobalBuffers = len(columns), len(globals)
	m.DataBytes = int64(columnsAt) - m.GlobalBufferBytes
	m.ColumnMetadataBytes = int64(globalTableAt - columnsAt)
	m.FooterBytes = m.Size - int64(globalTableAt)
	m.columnOf = map[int32]int{}
	m.numberColumns(m.Schema.Fields)
	return nil
}

func (m *Metadata) parseDescriptor(stored []byte) (err error) {
	var descriptor filepb.FileDescriptor
	if proto.Unmarshal(stored, &descriptor) != nil || descriptor.Length > maxRows {
		return corrupt("its schema does not parse")
	}
	m.Rows = int64(descriptor.Length)
	// The parts of a blob's descriptor are listed without ids.
	fields := slices.DeleteFunc(descriptor.GetSchema().GetFields(), func(f *filepb.Field) bool { return f.Id == -1 })
	m.Schema, err = schema.FromProto(fields, descriptor.GetSchema().GetMetadata())
	return err
}

func (m *Metadata) parseColumn(t *tail, stored []byte) (storedColumn, error) {
	var column file2pb.ColumnMetadata
	if proto.Unmarshal(stored, &column) != nil {
		return storedColumn{}, corrupt("its metadata does not parse")
	}
	c := storedColumn{pages: make([]encoding.PageInfo, len(column.Pages)), starts: make([]int64, len(column.Pages)+1)}
	isBlob := m.Version == V2_0 && encoding.IsBlobColumn(column.GetEncoding().GetDirect().GetEncoding())
	for i, page := range column.Pages {
		if len(page.BufferOffsets) != len(page.BufferSizes) || page.Length > uint64(maxRows-c.starts[i]) {
			return c, corrupt("page %d is described wrongly", i)
		}
		if page.GetEncoding().GetIndirect() != nil {
			return c, errs.New(errs.Unsupported, "a deferred page encoding is not supported")
		}
		info := &c.pages[i]
		info.Rows, info.Blob, info.Encoding = int64(page.Length), isBlob, page.GetEncoding().GetDirect().GetEncoding()
		info.Buffers = make([]encoding.Extent, len(page.BufferOffsets))
		for j := range info.Buffers {
			var err error
			if info.Buffers[j], err = t.extent(page.BufferOffsets[j], page.BufferSizes[j]); err != nil {
				return c, err
			}
		}
		c.starts[i+1] = c.starts[i] + info.Rows
	}
	for i := 1; m.Version == V2_0 && i < len(c.pages); i++ {
		items, isList := encoding.ListItems(c.pages[i-1].Encoding)
		if !isList {
			break
		}
		c.pages[i].FirstItem = min(c.pages[i-1].FirstItem+int64(min(items, maxRows)), maxRows)
	}
	return c, nil
}

// numberColumns gives columns to the file's own fields, in the order a writer does.
func (m *Metadata) numberColumns(fields []*schema.Field) {
	for _, field := range fields {
		whole := isStoredWhole(field)
		if whole || m.Version == V2_0 {
			column := len(m.columnOf)
			if m.columnOf[field.ID] = column; column < len(m.columns) {
				m.columns[column].field = field
			}
		}
		if !whole {
			m.numberColumns(field.Children)
		}
	}
}

// isStoredWhole reports whether one column holds the field and all below it.
func isStoredWhole(field *schema.Field) bool {
	return len(field.Children) == 0 || field.IsBlobV2() || isPacked(field)
}

func isPacked(field *schema.Field) bool {
	return field.LogicalType == "struct" && (asks(field, "packed") || asks(field, "lance-encoding:packed"))
}

func asks(field *schema.Field, key string) bool {
	return bytes.EqualFold(field.Proto.GetMetadata()[key], []byte("true"))
}
