package encoding

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/javelin/javelin/pb/enc20pb"
)

// arrayPage is a page of version 2.0: a tree of nodes whose leaves are page buffers.
type arrayPage struct {
	rows         int64
	root         node
	decodedBytes float64
	heldBytes    int64
}

// node appends rows of one array of a 2.0 page.
type node interface {
	read(src Source, s *scratch, rows []Range, out *values) error
}

func openArrayPage(src Source, info PageInfo, tree *enc20pb.ArrayEncoding) (Page, error) {
	b := treeBuilder{src: src, info: info, page: &arrayPage{rows: info.Rows, heldBytes: pageOverhead + int64(len(info.Encoding))}}
	var err error
	b.page.root, err = b.build(tree, info.Rows)
	return b.page, err
}

// ListItems returns how many items the lists of a 2.0 page hold, and whether
// the page is one of list offsets.
func ListItems(encoding []byte) (items uint64, isList bool) {
	message, _ := parseEncoding(encoding)
	tree, _ := message.(*enc20pb.ArrayEncoding)
	return tree.GetList().GetNumItems(), tree.GetList() != nil
}

// IsBlobColumn reports whether a column's own encoding marks it as 2.0 blobs.
func IsBlobColumn(encoding []byte) bool {
	var wrapper anypb.Any
	var column enc20pb.ColumnEncoding
	return proto.Unmarshal(encoding, &wrapper) == nil && proto.Unmarshal(wrapper.Value, &column) == nil && column.GetBlob() != nil
}

func (p *arrayPage) DecodedBytes(rows Range) int64 { return share(p.decodedBytes, rows, p.rows) }
func (p *arrayPage) HeldBytes() int64              { return p.heldBytes }

func (p *arrayPage) Read(src Source, rows []Range, out *Leaf) error {
	if len(out.layers) != 1 {
		return errTypeMismatch()
	}
	if d, ok := p.root.(dictionaryNode); ok && out.values.shape == shapeDictionary {
		return d.indices.read(src, out.scratch, rows, out.values.indexInto(d.dictionary, d.indexBits))
	}
	target, err := out.plain()
	if err != nil {
		return err
	}
	return p.root.read(src, out.scratch, rows, target)
}

type treeBuilder struct {
	src  Source
	info PageInfo
	page *arrayPage
}

// unknownRows stands for the length of the bytes of a binary array, which only its offsets tell.
const unknownRows = 0

func (b treeBuilder) build(e *enc20pb.ArrayEncoding, rows int64) (node, error) {
	switch n := e.GetArrayEncoding().(type) {
	case *enc20pb.ArrayEncoding_Flat:
		return b.flat(n.Flat, rows)
	case *enc20pb.ArrayEncoding_Nullable:
		return b.nullable(n.Nullable, rows)
	case *enc20pb.ArrayEncoding_FixedSizeList:
		dim := int64(n.FixedSizeList.GetDimension())
		if dim == 0 || rows > (1<<50)/dim {
			return nil, corrupt("a fixed-size list has %d elements", dim)
		}
		elements, err := b.build(n.FixedSizeList.GetItems(), rows*dim)
		return fixedListNode{int(dim), elements}, err
	case *enc20pb.ArrayEncoding_List:
		ends, err := b.ends(n.List.GetOffsets(), n.List.GetNullOffsetAdjustment(), rows)
		return listNode{ends, b.info.FirstItem, n.List.GetNumItems()}, err
	case *enc20pb.ArrayEncoding_Binary:
		ends, err := b.ends(n.Binary.GetIndices(), n.Binary.GetNullAdjustment(), rows)
		if err != nil {
			return nil, err
		}
		data, err := b.bytes(n.Binary.GetBytes())
		return binaryNode{ends, data}, err
	case *enc20pb.ArrayEncoding_FixedSizeBinary:
		data, err := b.bytes(n.FixedSizeBinary.GetBytes())
		return fixedBinaryNode{int64(n.FixedSizeBinary.GetByteWidth()), data}, err
	case *enc20pb.ArrayEncoding_Fsst:
		table, err := parseSymbols(n.Fsst.GetSymbolTable())
		if err != nil {
			return nil, err
		}
		inner, err := b.build(n.Fsst.GetBinary(), rows)
		if table == nil {
			return inner, err
		}
		b.page.decodedBytes *= fsstRatio
		return fsstNode{table, inner}, err
	case *enc20pb.ArrayEncoding_Dictionary:
		return b.dictionary(n.Dictionary, rows)
	case *enc20pb.ArrayEncoding_PackedStruct:
		return b.packed(n.PackedStruct, rows)
	case *enc20pb.ArrayEncoding_Struct:
		return structNode{}, nil
	}
	return nil, unsupported("2.0 encoding %s", variantName(e))
}

func (b treeBuilder) flat(e *enc20pb.Flat, rows int64) (flatNode, error) {
	n := flatNode{bits: int(e.GetBitsPerValue())}
	if e.GetBitsPerValue() == 0 || e.GetBitsPerValue() > maxValueBits {
		return n, corrupt("values are %d bits wide", e.GetBitsPerValue())
	}
	if kind := e.GetBuffer().GetBufferType(); kind != enc20pb.Buffer_page {
		return n, unsupported("page data in a %s buffer", kind)
	}
	index := int(e.GetBuffer().GetBufferIndex())
	var err error
	if n.buffer, err = b.info.buffer(index); err != nil {
		return n, err
	}
	if name := e.GetCompression().GetScheme(); name != "" && name != "none" {
		c, ok := map[string]scheme{"lz4": schemeLZ4, "zstd": schemeZstd}[name]
		if !ok {
			return n, unsupported("compression scheme %.40q", name)
		}
		stored, err := b.info.load(b.src, index)
		if err != nil {
			return n, err
		}
		if n.inflated, err = c.inflate([]byte{}, stored[0]); err != nil {
			return n, err
		}
		n.buffer = Extent{0, int64(len(n.inflated))}
		b.page.heldBytes += int64(cap(n.inflated))
	}
	if n.length() < rows {
		return n, errShort("flat")
	}
	b.page.decodedBytes += float64(n.buffer.Len)
	return n, nil
}

func (b treeBuilder) bytes(e *enc20pb.ArrayEncoding) (flatNode, error) {
	if e = withoutNulls(e); e.GetFlat().GetBitsPerValue() != 8 {
		return flatNode{}, unsupported("2.0 encoding %s for bytes", variantName(e))
	}
	return b.flat(e.GetFlat(), unknownRows)
}

func (b treeBuilder) ends(e *enc20pb.ArrayEncoding, nullFrom uint64, rows int64) (endsNode, error) {
	if e = withoutNulls(e); e.GetFlat().GetBitsPerValue() != 64 {
		return endsNode{}, unsupported("2.0 encoding %s for offsets", variantName(e))
	}
	flat, err := b.flat(e.GetFlat(), rows)
	if nullFrom == 0 {
		nullFrom = neverNull
	}
	return endsNode{flat: flat, nullFrom: nullFrom}, err
}

func withoutNulls(e *enc20pb.ArrayEncoding) *enc20pb.ArrayEncoding {
	if inner := e.GetNullable().GetNoNulls(); inner != nil {
		return inner.Values
	}
	return e
}

func (b treeBuilder) nullable(e *enc20pb.Nullable, rows int64) (node, error) {
	switch n := e.GetNullability().(type) {
	case *enc20pb.Nullable_NoNulls:
		return b.build(n.NoNulls.GetValues(), rows)
	case *enc20pb.Nullable_SomeNulls:
		validity, err := b.build(n.SomeNulls.GetValidity(), rows)
		if err != nil {
			return nil, err
		}
		inner, err := b.build(n.SomeNulls.GetValues(), rows)
		return nullableNode{validity, inner}, err
	case *enc20pb.Nullable_AllNulls:
		return nullNode{}, nil
	}
	return nil, unsupported("2.0 nullable encoding %s", variantName(e))
}

// widthOf returns the bits of each value of a fixed-width array, or 0.
func widthOf(e *enc20pb.ArrayEncoding) uint64 {
	if some := e.GetNullable().GetSomeNulls(); some != nil {
		e = some.Values
	}
	e = withoutNulls(e)
	if list := e.GetFixedSizeList(); list != nil {
		return min(uint64(list.Dimension)*widthOf(list.Items), maxValueBits)
	}
	return min(e.GetFlat().GetBitsPerValue(), maxValueBits)
}

func (b treeBuilder) dictionary(e *enc20pb.Dictionary, rows int64) (node, error) {
	count, indexBits := int64(e.GetNumDictionaryItems()), widthOf(e.GetIndices())
	if e.GetIndices().GetNullable().GetAllNulls() != nil {
		return nullNode{}, nil
	}
	if !isWordBits(indexBits) || count > maxBlockValues {
		return nil, corrupt("a dictionary has %d items and indices of %d bits", count, indexBits)
	}
	indices, err := b.build(e.Indices, rows)
	if err != nil {
		return nil, err
	}
	if e.GetItems().GetNullable().GetAllNulls() != nil {
		return nullNode{}, nil
	}
	stored, err := b.build(e.Items, count)
	if err != nil {
		return nil, err
	}
	items := variableValues()
	if bits := widthOf(e.Items); bits == 1 || bits > 0 && bits%8 == 0 {
		items = fixedValues(int(bits))
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	if err := stored.read(b.src, s, AppendRange(nil, Range{0, count}), items); err != nil {
		return nil, err
	}
	d := newDictionary(items)
	b.page.heldBytes += d.heldBytes()
	b.page.decodedBytes += float64(rows) * (d.itemBytes() + 4)
	return dictionaryNode{indices, int(indexBits), d}, nil
}

func (b treeBuilder) packed(e *enc20pb.PackedStruct, rows int64) (node, error) {
	var widths []uint64
	for _, field := range e.GetInner() {
		widths = append(widths, widthOf(field))
	}
	c, err := newPackedCodec(widths)
	if err != nil {
		return nil, err
	}
	data, err := b.flat(&enc20pb.Flat{BitsPerValue: uint64(c.width()), Buffer: e.Buffer}, rows)
	return packedNode{c, data}, err
}
