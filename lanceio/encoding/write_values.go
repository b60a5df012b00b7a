package encoding

import (
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/javelin/javelin/lanceio/errs"
)

// valueDraft is values that have not been encoded yet. Those under a null are zero or empty.
type valueDraft struct {
	n    int
	data []byte
	// size is the bytes that a fixed-width value takes in data, where a boolean takes one.
	size int
	// bits is the width of a fixed-width value, or of the innermost elements of a list.
	bits int
	// dims are the lengths of nested fixed-size lists, outermost first.
	dims []int
	// missing has, for each of dims, a byte an element that is 1 for a null. It may end early.
	missing [][]byte
	// offsetSize is the bytes of a stored offset, and 0 unless values vary in width.
	offsetSize int
	// offsets has the start of each such value in data, then the end of the last.
	offsets []int
}

func newValueDraft(dt arrow.DataType) (v valueDraft, ok bool) {
	elements := 1
	for dt.ID() == arrow.FIXED_SIZE_LIST {
		list := dt.(*arrow.FixedSizeListType)
		v.dims, elements, dt = append(v.dims, int(list.Len())), elements*int(list.Len()), list.Elem()
		if elements > maxArrayBytes {
			return v, false
		}
	}
	switch dt.ID() {
	case arrow.NULL, arrow.STRUCT:
	case arrow.STRING, arrow.BINARY, arrow.LIST:
		v.offsetSize = 4
	case arrow.LARGE_STRING, arrow.LARGE_BINARY, arrow.LARGE_LIST:
		v.offsetSize = 8
	case arrow.DICTIONARY:
		return v, false
	default:
		v.bits = dt.(arrow.FixedWidthDataType).BitWidth()
		v.size = elements * max(v.bits/8, 1)
	}
	return v.blank(), v.size > 0 || v.dims == nil
}

func wordDraft(size int) valueDraft { return valueDraft{size: size, bits: 8 * size} }

// blank returns a draft for values of the same kind.
func (v *valueDraft) blank() valueDraft {
	b := valueDraft{size: v.size, bits: v.bits, dims: v.dims, offsetSize: v.offsetSize, missing: make([][]byte, len(v.dims))}
	if v.isVariable() {
		b.offsets = []int{0}
	}
	return b
}

func (v *valueDraft) reset() {
	v.n, v.data, v.offsets = 0, v.data[:0], v.offsets[:min(1, len(v.offsets))]
	clear(v.missing)
}

func (v *valueDraft) isVariable() bool { return v.offsetSize > 0 }

func (v *valueDraft) heldBytes() int {
	size := len(v.data) + 8*len(v.offsets)
	for _, missing := range v.missing {
		size += len(missing)
	}
	return size
}

// bytes returns the values from to to as they lie in data.
func (v *valueDraft) bytes(from, to int) []byte {
	if v.isVariable() {
		return v.data[v.offsets[from]:v.offsets[to]]
	}
	return v.data[from*v.size : to*v.size]
}

func (v *valueDraft) longest() (size int) {
	for i := range v.n {
		size = max(size, v.offsets[i+1]-v.offsets[i])
	}
	return size
}

// slice returns a read-only part of the draft.
func (v *valueDraft) slice(from, to int) valueDraft {
	part := v.blank()
	if part.n = to - from; v.isVariable() {
		part.data, part.offsets = v.data, v.offsets[from:to+1]
	} else {
		part.data = v.bytes(from, to)
	}
	for i, missing := range v.missing {
		from, to = from*v.dims[i], to*v.dims[i]
		part.missing[i] = missing[min(from, len(missing)):min(to, len(missing))]
	}
	return part
}

func (v *valueDraft) addBlanks(n int) {
	if v.n += n; v.isVariable() {
		v.offsets = appendRepeated(v.offsets, v.offsets[len(v.offsets)-1], n)
	} else {
		v.data = appendRepeated(v.data, 0, n*v.size)
	}
}

// endValue makes one value of what was appended to data.
func (v *valueDraft) endValue() {
	if v.n++; v.isVariable() {
		v.offsets = append(reserve(v.offsets, 1), len(v.data))
	}
}

func (v *valueDraft) add(value []byte) {
	v.data = append(reserve(v.data, len(value)), value...)
	v.endValue()
}

// addAll appends slots that are not null, and reports whether their offsets were sound.
func (v *valueDraft) addAll(in *input, from, to int) bool {
	switch offset := in.data.Offset(); {
	case !v.isVariable():
		v.addFixed(in, from, to)
	case in.narrow != nil:
		return addSpans(v, in.buffer(2), in.narrow[offset+from:offset+to+1])
	case in.wide != nil:
		return addSpans(v, in.buffer(2), in.wide[offset+from:offset+to+1])
	default:
		for i := from; i < to; i++ {
			v.add(in.value(i))
		}
	}
	return true
}

func addSpans[T int32 | int64](v *valueDraft, data []byte, offsets []T) bool {
	first, last := int(offsets[0]), int(offsets[len(offsets)-1])
	if first < 0 || last < first || last > len(data) {
		return false
	}
	v.offsets = reserve(v.offsets, len(offsets))
	for i, end := range offsets[1:] {
		if end < offsets[i] {
			return false
		}
		v.offsets = append(v.offsets, len(v.data)+int(end)-first)
	}
	v.n += len(offsets) - 1
	v.data = append(reserve(v.data, last-first), data[first:last]...)
	return true
}

func (v *valueDraft) addFixed(in *input, from, to int) {
	held := v.n
	v.n += to - from
	for i, dim := range v.dims {
		offset, elements := in.data.Offset(), newInput(in.data.Children()[0])
		in, from, to, held = &elements, (offset+from)*dim, (offset+to)*dim, held*dim
		for at := from; at < to; {
			end, valid := in.run(at, to)
			if !valid {
				v.missing[i] = appendRepeated(appendRepeated(v.missing[i], 0, held+at-from-len(v.missing[i])), 1, end-at)
			}
			at = end
		}
	}
	from, to, src := from+in.data.Offset(), to+in.data.Offset(), in.buffer(1)
	if v.bits > 1 {
		src = src[from*v.bits/8 : to*v.bits/8 : len(src)]
		v.data = append(reserve(v.data, len(src)), src...)
		return
	}
	for i := from; i < to; i++ {
		v.data = append(v.data, src[i>>3]>>(i&7)&1)
	}
}

// value returns a slot of an array of text or bytes.
func (in *input) value(i int) []byte {
	if in.narrow != nil || in.wide != nil {
		from, to := in.span(i)
		return in.buffer(2)[from:to]
	}
	header := &view[arrow.ViewHeader](in.buffer(1))[in.data.Offset()+i]
	if header.IsInline() {
		return header.InlineBytes()
	}
	return in.buffer(2 + int(header.BufferIndex()))[header.BufferOffset():][:header.Len()]
}

// isTextFrom reports whether each value from the given one on is UTF-8.
func (v *valueDraft) isTextFrom(first int) bool {
	for _, start := range v.offsets[first:v.n] {
		if start < len(v.data) && !utf8.RuneStart(v.data[start]) {
			return false
		}
	}
	return utf8.Valid(v.bytes(first, v.n))
}

func (e *Encoder) planValues() error {
	dt, ok := e.field().Type, true
	switch dictionary, isDictionary := dt.(*arrow.DictionaryType); {
	case e.Storage == StoreJSON:
		e.held.values, _ = newValueDraft(arrow.BinaryTypes.LargeBinary)
	case e.Storage != StorePlain:
		return e.planPacked()
	case isDictionary:
		var items valueDraft
		items, ok = newValueDraft(dictionary.ValueType)
		id := dictionary.ValueType.ID() // Lance cannot parse the name of a dictionary of any other type
		ok = ok && (arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsBaseBinary(id))
		e.dictionary, e.held.values = newDictionaryDraft(&items), wordDraft(dictionary.IndexType.(arrow.FixedWidthDataType).Bytes())
	default:
		e.held.values, ok = newValueDraft(dt)
	}
	if !ok {
		return e.refuse(errs.Unsupported, "Lance cannot store the type %s; cast it to a plain list or value", dt)
	}
	return nil
}

// addValues appends slots of the column's own field that are not null.
func (e *Encoder) addValues(in *input, from, to int) error {
	v, dt := &e.held.values, e.field().Type
	switch {
	case e.Storage == StoreJSON:
		return e.addJSON(in, from, to)
	case e.Storage == StorePacked:
		return e.addPacked(in, from, to)
	case e.Storage != StorePlain:
		return e.addBlobs(in, from, to)
	case e.dictionary != nil:
		return e.addIndices(in, from, to)
	case dt.ID() == arrow.STRUCT:
		v.n += to - from
	case isListType(dt): // only in 2.0, where the items are the next column
		for i := from; i < to; i++ {
			first, end := in.span(i)
			v.n, v.offsets = v.n+1, append(v.offsets, v.offsets[v.n]+end-first)
		}
	default:
		return e.addChecked(v, dt, in, from, to)
	}
	return nil
}

// addChecked refuses what would make the file unreadable.
func (e *Encoder) addChecked(v *valueDraft, dt arrow.DataType, in *input, from, to int) error {
	first := v.n
	if !v.addAll(in, from, to) {
		return e.errBadInput()
	}
	if (dt.ID() == arrow.STRING || dt.ID() == arrow.LARGE_STRING) && !v.isTextFrom(first) {
		return e.refuse(errs.Invalid, "a value is not UTF-8; convert the text, or store it as BLOB")
	}
	return nil
}

// keptItems is the largest Arrow dictionary that is stored whole and in its own
// order. Of a larger one, a page has only the items that it uses.
const keptItems = 1 << 15

// indexLimit returns how many items the index type of a dictionary field can tell apart.
func (e *Encoder) indexLimit() int {
	bits := e.held.values.bits
	if arrow.IsSignedInteger(e.field().Type.(*arrow.DictionaryType).IndexType.ID()) {
		bits--
	}
	return 1 << min(bits, 31)
}

// admitDictionary prepares for the indices of the array that is being appended.
func (e *Encoder) admitDictionary() error {
	in := &e.steps[len(e.steps)-1].input
	items := newInput(in.data.Dictionary())
	if items.valid != nil {
		// A row that points at a null item is a null.
		indices, valid := array.NewDictionaryData(in.data), make([]byte, in.data.Len()/8+1)
		defer indices.Release()
		for i := range in.data.Len() {
			bitutil.SetBitTo(valid, i, in.isValid(i) && items.isValid(indices.GetValueIndex(i)))
		}
		in.valid, in.validAt = valid, 0
	}
	count, limit := items.data.Len(), e.indexLimit()
	if e.Minor == 0 {
		limit-- // null is an item too
	}
	if e.dictionary.items.n+count > limit {
		fresh := 0
		for i := range count {
			if items.isValid(i) && !e.dictionary.has(e.itemOf(&items, i)) {
				fresh++
			}
		}
		if fresh > 0 && e.dictionary.items.n+fresh > limit {
			if err := e.Flush(); err != nil {
				return err
			}
		}
	}
	for i := 0; i < count && count <= keptItems; i++ {
		if items.isValid(i) {
			e.dictionary.indexOf(e.itemOf(&items, i))
		}
	}
	return nil
}

func (e *Encoder) itemOf(items *input, i int) []byte {
	if size := e.dictionary.items.size; size > 0 {
		return items.buffer(1)[(items.data.Offset()+i)*size:][:size]
	}
	return items.value(i)
}

func (e *Encoder) addIndices(in *input, from, to int) error {
	v, items, indices := &e.held.values, newInput(in.data.Dictionary()), in.buffer(1)
	for i := from; i < to; i++ {
		index := wordAt(indices, v.size, in.data.Offset()+i)
		if index >= uint64(items.data.Len()) {
			return e.errBadInput()
		}
		v.data = appendWord(v.data, v.size, uint64(e.dictionary.indexOf(e.itemOf(&items, int(index)))))
	}
	v.n += to - from
	return nil
}

// finishDictionary refuses items that would make the file unreadable.
func (e *Encoder) finishDictionary() error {
	items, id := &e.dictionary.items, e.field().Type.(*arrow.DictionaryType).ValueType.ID()
	if items.n == 0 {
		items.addBlanks(1) // the index under a null has to point at something
	}
	if items.n > e.indexLimit() {
		return e.refuse(errs.Invalid, "its dictionary has more items than the index type can count; use a wider one")
	}
	if (id == arrow.STRING || id == arrow.LARGE_STRING) && !items.isTextFrom(0) {
		return e.refuse(errs.Invalid, "a value is not UTF-8; convert the text, or store it as BLOB")
	}
	return nil
}

// appendBits appends a bit for each of n flags, inverted if asked. Flags past the end are 0.
func appendBits(dst, flags []byte, n int, invert bool) []byte {
	start, fill := len(dst), byte(0)
	if invert {
		fill = 0xff
	}
	dst = appendRepeated(dst, fill, (n+7)/8)
	for i, flag := range flags[:min(n, len(flags))] {
		dst[start+i>>3] ^= flag << (i & 7)
	}
	return dst
}

// appendFlat appends fixed-width values as they are stored.
func (v *valueDraft) appendFlat(dst []byte, from, to int) []byte {
	if v.bits == 1 {
		return appendBits(dst, v.bytes(from, to), (to-from)*v.size, false)
	}
	return append(dst, v.bytes(from, to)...)
}

// appendValidity appends the bitmap of the elements at one depth of the values from to to.
func (v *valueDraft) appendValidity(dst []byte, depth, from, to int) []byte {
	for _, dim := range v.dims[:depth+1] {
		from, to = from*dim, to*dim
	}
	missing := v.missing[depth]
	return appendBits(dst, missing[min(from, len(missing)):], to-from, true)
}
