package file

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/encoding"
	"github.com/javelin/javelin/lanceio/schema"
	"github.com/javelin/javelin/pb/filepb"
)

// A 0.1 file is cut into batches of rows, and has a page for each field in each
// batch. After the pages come a table of them by field id, statistics, the values
// of dictionaries, a manifest that holds the schema, a Metadata message and the footer.
const legacyFooterBytes = 16

// message parses a message that follows its 32-bit length.
func (t *tail) message(offset uint64, into proto.Message) error {
	prefix, err := t.extent(offset, 4)
	if err == nil {
		err = t.reach(prefix.Off)
	}
	if err != nil {
		return err
	}
	body, err := t.extent(offset+4, uint64(binary.LittleEndian.Uint32(t.bytes(prefix))))
	if err == nil && (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(t.bytes(body), into) != nil {
		return corrupt("its metadata does not parse")
	}
	return err
}

func (m *Metadata) parseLegacy(t *tail) error {
	if len(t.data) < legacyFooterBytes {
		return corrupt("it is shorter than a footer")
	}
	var stored filepb.Metadata
	metadataAt := binary.LittleEndian.Uint64(t.data[len(t.data)-legacyFooterBytes:])
	if err := t.message(metadataAt, &stored); err != nil {
		return err
	}
	if stored.PageTablePosition > metadataAt || !slices.IsSorted(stored.BatchOffsets) || len(stored.BatchOffsets) > 0 && stored.BatchOffsets[0] != 0 {
		return corrupt("its metadata is out of order")
	}
	if err := t.reach(int64(stored.PageTablePosition)); err != nil {
		return err
	}
	// A manifest keeps its fields and metadata under the same numbers as a Schema.
	var fields filepb.Schema
	err := t.message(stored.ManifestPosition, &fields)
	if err != nil {
		return err
	}
	if m.Schema, err = schema.FromProto(fields.Fields, fields.Metadata); err != nil {
		return err
	}
	m.DataBytes, m.FooterBytes = int64(stored.PageTablePosition), legacyFooterBytes
	m.ColumnMetadataBytes = m.Size - m.DataBytes - m.FooterBytes
	batches := max(len(stored.BatchOffsets)-1, 0)
	if batches > 0 {
		m.Rows = int64(stored.BatchOffsets[batches])
	}
	return m.parsePageTable(t, stored.PageTablePosition, batches)
}

func (m *Metadata) parsePageTable(t *tail, position uint64, batches int) error {
	all := m.Schema.All()
	if len(all) == 0 {
		return corrupt("it has no fields")
	}
	firstID := slices.MinFunc(all, func(a, b *schema.Field) int { return cmp.Compare(a.ID, b.ID) }).ID
	m.columns, m.columnOf, m.Columns = make([]storedColumn, len(all)), map[int32]int{}, len(all)
	for i, field := range all {
		extent, err := t.extent(position+16*uint64(batches)*uint64(field.ID-firstID), 16*uint64(batches))
		if err != nil || extent.Off < t.start {
			return corrupt("its page table is cut off")
		}
		c := storedColumn{field: field, pages: make([]encoding.PageInfo, batches), starts: make([]int64, batches+1)}
		buffers := make([]encoding.Extent, batches)
		for b := range c.pages {
			entry := t.bytes(extent)[16*b:]
			at, count := binary.LittleEndian.Uint64(entry), binary.LittleEndian.Uint64(entry[8:])
			if isList(field.Arrow.Type) && count > 0 {
				count-- // the table counts offsets
			}
			if at > position || count > uint64(maxRows-c.starts[b]) {
				return corrupt("page %d of field %q is described wrongly", b, field.Path())
			}
			buffers[b].Off = int64(at)
			c.pages[b] = encoding.PageInfo{Rows: int64(count), Buffers: buffers[b : b+1 : b+1]}
			c.starts[b+1] = c.starts[b] + int64(count)
		}
		m.columns[i], m.columnOf[field.ID] = c, i
	}
	m.measureLegacyPages()
	return nil
}

// measureLegacyPages sizes the pages for reports, as the table does not. A page
// of strings is recorded where its offsets are, and its bytes lie before that.
func (m *Metadata) measureLegacyPages() {
	type placed struct {
		buffer   *encoding.Extent
		isBinary bool
	}
	var pages []placed
	for _, column := range m.columns {
		dt := column.field.Arrow.Type
		_, isBinary := dt.(arrow.BinaryDataType)
		bits, _ := leastBits(dt)
		if isBinary || dt.ID() == arrow.LARGE_LIST {
			bits = 64
		}
		for _, page := range column.pages {
			count := page.Rows
			if isBinary || isList(dt) {
				count++
			}
			if dt.ID() != arrow.STRUCT {
				page.Buffers[0].Len = int64(min((float64(count)*bits+7)/8, float64(m.DataBytes)))
				pages = append(pages, placed{&page.Buffers[0], isBinary})
			}
		}
	}
	slices.SortStableFunc(pages, func(a, b placed) int { return cmp.Compare(a.buffer.Off, b.buffer.Off) })
	var covered int64
	for _, page := range pages {
		end := page.buffer.Off + page.buffer.Len
		if page.isBinary {
			page.buffer.Len = max(page.buffer.Len, end-covered)
		}
		covered = max(covered, end)
	}
}

func (r *Reader) openLegacyPage(src *source, column, batch int) (encoding.Page, error) {
	field, info := r.meta.columns[column].field, r.meta.columns[column].pages[batch]
	page := encoding.LegacyPage{Type: field.Arrow.Type, Nullable: field.Arrow.Nullable, Position: info.Buffers[0].Off, Rows: info.Rows}
	if isList(page.Type) {
		// A struct has no pages, so its first field counts the items.
		item := field.Children[0]
		for item.Arrow.Type.ID() == arrow.STRUCT && len(item.Children) > 0 {
			item = item.Children[0]
		}
		items := r.meta.columns[r.meta.columnOf[item.ID]]
		page.FirstItem, page.Items = items.starts[batch], items.pages[batch].Rows
	}
	if t, ok := page.Type.(*arrow.DictionaryType); ok {
		stored := field.Proto.GetDictionary()
		values := encoding.LegacyPage{Type: t.ValueType, Nullable: true, Position: stored.GetOffset(), Rows: stored.GetLength()}
		var err error
		page.Dictionary, err = cache.Get(src.ctx, r.cache, cache.Key{Kind: "dictionary", Path: r.path, N: int64(column)},
			func(context.Context) (*encoding.LegacyDictionary, int64, error) {
				loaded, err := values.LoadDictionary(src)
				if err != nil {
					return nil, 0, err
				}
				return loaded, loaded.HeldBytes(), nil
			})
		if err != nil {
			return nil, err
		}
	}
	return page.Open(src)
}
