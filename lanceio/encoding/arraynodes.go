package encoding

type flatNode struct {
	bits   int
	buffer Extent
	// inflated is the content of a compressed buffer, which can only be read whole.
	inflated []byte
}

func (n flatNode) length() int64 { return n.buffer.Len * 8 / int64(n.bits) }

func (n flatNode) read(src Source, s *scratch, rows []Range, out *values) error {
	if len(rows) == 0 {
		return nil
	}
	if rows[len(rows)-1].End > n.length() {
		return errShort("flat")
	}
	if n.inflated != nil {
		return flatCodec{n.bits}.decode(s, [][]byte{n.inflated}, 0, rows, out)
	}
	return readFlat(src, s, n.buffer, n.bits, rows, out)
}

// appendBytes appends to the data of variable-width values.
func (n flatNode) appendBytes(src Source, s *scratch, bytes []Range, out *values) error {
	raw := values{shape: shapeFixed, bits: 8, data: out.data, recycles: out.recycles}
	if size := countRows(bytes); int64(size) <= n.length() {
		raw.data = reserveIn(out, raw.data, min(size, maxArrayBytes))
	}
	err := n.read(src, s, bytes, &raw)
	out.data = raw.data
	return err
}

type nullNode struct{}

func (nullNode) read(_ Source, _ *scratch, rows []Range, out *values) error {
	return out.appendNulls(countRows(rows))
}

// structNode stores nothing. It is read only for a struct without fields.
type structNode struct{}

func (structNode) read(_ Source, _ *scratch, rows []Range, out *values) error {
	if out.shape != shapePacked || len(out.children) > 0 {
		return errTypeMismatch()
	}
	return out.appendBlank(countRows(rows))
}

type nullableNode struct{ validity, values node }

func (n nullableNode) read(src Source, s *scratch, rows []Range, out *values) error {
	at := out.n
	if err := n.values.read(src, s, rows, out); err != nil {
		return err
	}
	validity := fixedValues(1)
	if err := n.validity.read(src, s, rows, validity); err != nil {
		return err
	}
	out.valid.put(at, validity.flags, 0, validity.n)
	return nil
}

type fixedListNode struct {
	dim      int
	elements node
}

func (n fixedListNode) read(src Source, s *scratch, rows []Range, out *values) error {
	if out.shape != shapeFixedList || out.dim != n.dim {
		return errTypeMismatch()
	}
	scaled := make([]Range, len(rows))
	for i, r := range rows {
		scaled[i] = Range{r.Start * int64(n.dim), r.End * int64(n.dim)}
	}
	out.n += countRows(rows)
	return n.elements.read(src, s, scaled, out.children[0])
}

// endsNode holds where each list or binary value ends, plus nullFrom if it is null.
type endsNode struct {
	flat     flatNode
	nullFrom uint64
	// leading says that the start of the first value comes before the ends.
	leading     bool
	emptyIsNull bool
}

const neverNull = 1 << 63

// load returns the ends of the rows. Each range's start comes before them, unless it is an unstored 0.
func (n endsNode) load(src Source, s *scratch, rows []Range) ([]uint64, error) {
	withStarts := make([]Range, len(rows))
	for i, r := range rows {
		if withStarts[i] = (Range{max(r.Start-1, 0), r.End}); n.leading {
			withStarts[i] = Range{r.Start, r.End + 1}
		}
	}
	if err := n.flat.read(src, s, withStarts, s.words.reuse(shapeFixed, n.flat.bits)); err != nil {
		return nil, err
	}
	if n.flat.bits == 64 {
		return view[uint64](s.words.data), nil
	}
	wide := make([]uint64, s.words.n)
	for i, end := range view[uint32](s.words.data) {
		wide[i] = uint64(end)
	}
	return wide, nil
}

// appendOffsets adds the rows' offsets and nulls, and returns the items or
// bytes that they span, of which there are limit in all.
func (n endsNode) appendOffsets(src Source, s *scratch, rows []Range, limit uint64, out *values) ([]Range, error) {
	stored, err := n.load(src, s, rows)
	if err != nil {
		return nil, err
	}
	spanned := make([]Range, 0, len(rows))
	var previous uint64
	for _, r := range rows {
		var start uint64
		if r.Start > 0 || n.leading {
			start, stored = stored[0]%n.nullFrom, stored[1:]
		}
		if start < previous {
			return nil, errBadOffsets()
		}
		previous = start
		at, base := out.n, uint64(out.offsets[out.n])
		ends := out.extendOffsets(int(r.Len()))
		for i, end := range stored[:len(ends)] {
			if end >= n.nullFrom {
				end -= n.nullFrom
				out.valid.clear(at + i)
			} else if n.emptyIsNull && end == previous {
				out.valid.clear(at + i)
			}
			if end < previous {
				return nil, errBadOffsets()
			}
			ends[i], previous = int32(base+end-start), end
		}
		if previous >= min(n.nullFrom, 1<<50) || previous > limit {
			return nil, errBadOffsets()
		}
		if base+previous-start > maxArrayBytes {
			return nil, errTooLarge()
		}
		stored, spanned = stored[len(ends):], AppendRange(spanned, Range{int64(start), int64(previous)})
	}
	return spanned, nil
}

type binaryNode struct {
	ends  endsNode
	bytes flatNode
}

func (n binaryNode) read(src Source, s *scratch, rows []Range, out *values) error {
	if out.shape != shapeVariable {
		return errTypeMismatch()
	}
	bytes, err := n.ends.appendOffsets(src, s, rows, uint64(n.bytes.length()), out)
	if err != nil {
		return err
	}
	return n.bytes.appendBytes(src, s, bytes, out)
}

type listNode struct {
	ends      endsNode
	firstItem int64
	items     uint64
}

func (n listNode) read(src Source, s *scratch, rows []Range, out *values) error {
	if out.shape != shapeOffsets {
		return errTypeMismatch()
	}
	items, err := n.ends.appendOffsets(src, s, rows, n.items, out)
	for _, r := range items {
		out.items = AppendRange(out.items, Range{n.firstItem + r.Start, n.firstItem + r.End})
	}
	return err
}

// fixedBinaryNode holds strings that happen to be equally long.
type fixedBinaryNode struct {
	size  int64
	bytes flatNode
}

func (n fixedBinaryNode) read(src Source, s *scratch, rows []Range, out *values) error {
	if out.shape != shapeVariable || n.size == 0 {
		return errTypeMismatch()
	}
	bytes := make([]Range, len(rows))
	for i, r := range rows {
		if r.End > n.bytes.length()/n.size {
			return errShort("fixed_size_binary")
		}
		bytes[i] = Range{r.Start * n.size, r.End * n.size}
	}
	end := int32(len(out.data))
	if err := n.bytes.appendBytes(src, s, bytes, out); err != nil {
		return err
	}
	ends := out.extendOffsets(countRows(rows))
	for i := range ends {
		end += int32(n.size)
		ends[i] = end
	}
	return nil
}

type fsstNode struct {
	table *symbolTable
	inner node
}

func (n fsstNode) read(src Source, s *scratch, rows []Range, out *values) error {
	coded, at := variableValues(), out.n
	if err := n.inner.read(src, s, rows, coded); err != nil {
		return err
	}
	if coded.valid != nil {
		coded.valid.cover(coded.n)
		out.valid.put(at, coded.valid, 0, coded.n)
	}
	return n.table.expand(s, coded, out)
}

// dictionaryNode, read as plain values, has index 0 for null and i+1 for item i.
type dictionaryNode struct {
	indices    node
	indexBits  int
	dictionary *dictionary
}

func (n dictionaryNode) read(src Source, s *scratch, rows []Range, out *values) error {
	stored := fixedValues(n.indexBits)
	if err := n.indices.read(src, s, rows, stored); err != nil {
		return err
	}
	s.positions = resize(s.positions, stored.n)
	items := n.dictionary.items
	for i := range s.positions {
		index := wordAt(stored.data, n.indexBits/8, i)
		if index > uint64(items.n) {
			return errBadIndex()
		}
		if index == 0 || !items.valid.isSet(int(index-1)) {
			out.valid.clear(out.n + i)
		}
		s.positions[i] = int32(max(index, 1) - 1)
	}
	return lookUp(n.dictionary, s.positions, out)
}

type packedNode struct {
	codec packedCodec
	rows  flatNode
}

func (n packedNode) read(src Source, s *scratch, rows []Range, out *values) error {
	if err := n.rows.read(src, s, rows, s.words.reuse(shapeFixed, n.rows.bits)); err != nil {
		return err
	}
	return n.codec.unpack(s.words.data, out)
}
