package encoding

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// LegacyPage is a page of file version 0.1, which records no encoding: the type
// of the field decides it.
type LegacyPage struct {
	Type arrow.DataType
	// Nullable makes empty strings and binaries read as null, the only nulls that 0.1 has.
	Nullable bool
	Position int64
	Rows     int64
	// FirstItem and Items are, for a list, this batch's rows of the item column.
	FirstItem, Items int64
	// Dictionary is, for a dictionary field, the opened page of its values.
	Dictionary *LegacyDictionary
}

// LegacyDictionary is the values that all pages of a 0.1 dictionary field share.
type LegacyDictionary struct{ values *dictionary }

// HeldBytes returns the memory that the dictionary keeps alive.
func (d *LegacyDictionary) HeldBytes() int64 { return d.values.heldBytes() }

// LoadDictionary reads the whole page as the values of a dictionary.
func (l LegacyPage) LoadDictionary(src Source) (*LegacyDictionary, error) {
	page, err := l.Open(src)
	if err != nil {
		return nil, err
	}
	leaf, err := NewLeaf(l.Type, nil, 0, false)
	if err != nil {
		return nil, err
	}
	defer leaf.Discard()
	if leaf.values.shape != shapeFixed && leaf.values.shape != shapeVariable {
		return nil, unsupported("a 0.1 dictionary of %s", l.Type)
	}
	if err := page.Read(src, AppendRange(nil, Range{0, l.Rows}), leaf); err != nil {
		return nil, err
	}
	items := leaf.values
	return &LegacyDictionary{newDictionary(&items)}, nil
}

// Open checks the page against its file.
func (l LegacyPage) Open(src Source) (Page, error) {
	p := &arrayPage{rows: l.Rows, heldBytes: pageOverhead}
	var err error
	switch t := l.Type.(type) {
	case *arrow.NullType:
		p.root = nullNode{}
	case *arrow.ListType, *arrow.LargeListType:
		bits := 32
		if t.ID() == arrow.LARGE_LIST {
			bits = 64
		}
		var offsets flatNode
		offsets, err = l.plain(src, bits, l.Rows+1)
		p.root = listNode{endsNode{flat: offsets, nullFrom: neverNull, leading: true}, l.FirstItem, uint64(l.Items)}
	case arrow.BinaryDataType:
		err = l.openBinary(src, p)
	case *arrow.DictionaryType:
		if l.Dictionary == nil {
			return nil, corrupt("the dictionary has no values")
		}
		var indices flatNode
		indices, err = l.plain(src, t.BitWidth(), l.Rows)
		p.root = dictionaryNode{indices, t.BitWidth(), l.Dictionary.values}
		p.decodedBytes = float64(l.Rows) * l.Dictionary.values.itemBytes()
		p.heldBytes += l.Dictionary.HeldBytes()
	default:
		bits := fixedBits(t)
		if bits == 0 {
			return nil, unsupported("type %s in file version 0.1", t)
		}
		var flat flatNode
		flat, err = l.plain(src, bits, l.Rows)
		p.root, p.decodedBytes = flat, float64(flat.buffer.Len)
	}
	return p, err
}

func (l LegacyPage) plain(src Source, bits int, count int64) (flatNode, error) {
	if l.Position < 0 || l.Position > src.Size() || count < 0 || count > (src.Size()-l.Position)*8/int64(bits) {
		return flatNode{}, corrupt("the page lies past the end of the file")
	}
	return flatNode{bits: bits, buffer: Extent{l.Position, (count*int64(bits) + 7) / 8}}, nil
}

// openBinary opens a page of offsets, which count from the start of the file and follow their bytes.
func (l LegacyPage) openBinary(src Source, p *arrayPage) error {
	offsets, err := l.plain(src, 64, l.Rows+1)
	if err != nil {
		return err
	}
	first, err := src.Fetch([]Extent{{l.Position, 8}})
	if err != nil {
		return err
	}
	p.decodedBytes = float64(l.Position) - float64(min(wordAt(first[0], 8, 0), uint64(l.Position))) + 4*float64(l.Rows)
	ends := endsNode{flat: offsets, nullFrom: neverNull, leading: true, emptyIsNull: l.Nullable}
	p.root = binaryNode{ends, flatNode{bits: 8, buffer: Extent{0, l.Position}}}
	return nil
}

// fixedBits returns the width of a primitive or a fixed-size list of them, or 0.
func fixedBits(dt arrow.DataType) int {
	switch t := dt.(type) {
	case *arrow.FixedSizeListType:
		if bits := fixedBits(t.Elem()); bits <= maxValueBits/int(max(t.Len(), 1)) {
			return bits * int(t.Len())
		}
	case *arrow.DictionaryType:
	case arrow.FixedWidthDataType:
		return t.BitWidth()
	}
	return 0
}
