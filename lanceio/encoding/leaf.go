package encoding

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Leaf collects the rows read from one column: its values and, from 2.1 on, the
// nulls and list offsets of every field above it. It is for one goroutine.
type Leaf struct {
	dt      arrow.DataType
	values  values
	layers  []Layer // outermost first; the last is the column's own field
	scratch *scratch
}

// Layer is the slots of one field on the way from the row to the values.
type Layer struct {
	list    bool
	n       int
	valid   bitmap
	offsets []int32
}

// scratch is the working memory of a read. No two uses of a field overlap.
type scratch struct {
	rep, def, indices, coded, words                     values
	inflated, expanded, packedBits, continuing, visible []byte
	positions                                           []int32
	zippedRep, zippedDef, rowDef, slotDef               []uint16
	group                                               [groupValues]uint64
	extents                                             []Extent
	spans, levelSpans                                   []Range
	chunks                                              []int
	buffers                                             [][]byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// NewLeaf starts collecting values of a type. lists tells, for each field above
// the column's own and outermost first, whether it is a list. rows is a hint.
// With recycle, the memory of the result is used again once it is released.
func NewLeaf(dt arrow.DataType, lists []bool, rows int, recycle bool) (*Leaf, error) {
	l := &Leaf{dt: dt, values: values{recycles: recycle}, layers: make([]Layer, len(lists)+1)}
	for i, list := range lists {
		if l.layers[i].list = list; list {
			l.layers[i].offsets = make([]int32, 0, min(rows, maxReserved/4)+2)
		}
	}
	if err := l.values.init(dt, rows); err != nil {
		return nil, err
	}
	l.scratch = scratches.Get().(*scratch)
	return l, nil
}

// plain returns where a page puts values that it does not index in a dictionary.
func (l *Leaf) plain() (*values, error) {
	if l.values.shape != shapeDictionary {
		return &l.values, nil
	}
	items := &values{}
	l.values.runs = append(l.values.runs, dictionaryRun{items: items})
	return items, items.init(storageOf(l.dt).(*arrow.DictionaryType).ValueType, 0)
}

// Finish ends the reading and returns the column's values. For a list column
// of version 2.0 or older, use FinishList.
func (l *Leaf) Finish() (arrow.ArrayData, error) {
	l.end()
	if own := &l.layers[len(l.layers)-1]; own.n > 0 {
		if own.n != l.values.length() {
			return nil, corrupt("the levels describe %d values but the page holds %d", own.n, l.values.length())
		}
		if own.valid != nil {
			l.values.valid = own.valid
		}
	}
	return l.values.finish(l.dt)
}

// FinishList ends the reading of a column of list offsets. It returns the lists,
// and the rows of the item column that they are made of.
func (l *Leaf) FinishList() (*Layer, []Range) {
	l.end()
	return &Layer{list: true, n: l.values.n, valid: l.values.valid, offsets: l.values.offsets}, l.values.items
}

// Discard ends the reading without a result.
func (l *Leaf) Discard() {
	clear(l.scratch.buffers[:cap(l.scratch.buffers)])
	scratches.Put(l.scratch)
	l.scratch = nil
}

func (l *Leaf) end() {
	l.Discard()
	for i := range len(l.layers) - 1 {
		if layer := &l.layers[i]; layer.list {
			layer.offsets = append(layer.offsets, int32(l.layers[i+1].n))
		}
	}
}

// Layers returns, after Finish, the fields above the column's own, outermost first.
func (l *Leaf) Layers() []Layer { return l.layers[:len(l.layers)-1] }

// ValidLayer returns n slots of a struct without nulls.
func ValidLayer(n int) *Layer { return &Layer{n: n} }

// Len returns the number of slots.
func (l *Layer) Len() int { return l.n }

// ChildLen returns the number of slots that the field below must have.
func (l *Layer) ChildLen() int {
	if l.list {
		return int(l.offsets[l.n])
	}
	return l.n
}

// Every returns each nth slot. The levels repeat a fixed-size list of structs
// once for each of its elements, and this undoes that.
func (l *Layer) Every(n int) *Layer {
	out := &Layer{n: l.n / n}
	if l.valid != nil {
		for i := range out.n {
			if !l.valid.isSet(i * n) {
				out.valid.clear(i)
			}
		}
	}
	return out
}

// Wrap returns the struct, map or list of the given type that has these slots.
// It takes over the references to the children.
func (l *Layer) Wrap(dt arrow.DataType, children []arrow.ArrayData) (arrow.ArrayData, error) {
	want := l.ChildLen()
	if fixed, ok := storageOf(dt).(*arrow.FixedSizeListType); ok {
		want *= int(fixed.Len())
	}
	for _, child := range children {
		if child.Len() != want {
			return nil, corrupt("the columns of one field disagree on its length: %d and %d", want, child.Len())
		}
	}
	validity, nulls := finishValidity(l.valid, l.n)
	buffers := []*memory.Buffer{validity}
	if l.list {
		buffers = append(buffers, finishOffsets(&values{}, l.offsets, dt))
	}
	return newData(dt, l.n, buffers, children, nulls), nil
}

func storageOf(dt arrow.DataType) arrow.DataType {
	if extension, ok := dt.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return dt
}

func finishValidity(valid bitmap, n int) (*memory.Buffer, int) {
	if valid == nil || n == 0 {
		return nil, 0
	}
	valid.cover(n)
	nulls := n - bitutil.CountSetBits(valid, 0, n)
	if nulls == 0 {
		return nil, 0
	}
	return memory.NewBufferBytes(valid[:(n+7)/8]), nulls
}

func finishOffsets(v *values, offsets []int32, dt arrow.DataType) *memory.Buffer {
	switch storageOf(dt).ID() {
	case arrow.LARGE_STRING, arrow.LARGE_BINARY, arrow.LARGE_LIST:
		wide := make([]int64, len(offsets))
		for i, offset := range offsets {
			wide[i] = int64(offset)
		}
		return memory.NewBufferBytes(arrow.GetBytes(wide))
	}
	return bufferOf(v, offsets)
}

func (v *values) finish(dt arrow.DataType) (arrow.ArrayData, error) {
	validity, nulls := finishValidity(v.valid, v.n)
	buffers := append(make([]*memory.Buffer, 0, 3), validity)
	var children []arrow.ArrayData
	switch v.shape {
	case shapeNull:
		buffers[0], nulls = nil, v.n
	case shapeFixed:
		if v.bits == 1 {
			v.flags.cover(v.n)
			v.data = v.flags[:(v.n+7)/8]
		}
		buffers = append(buffers, bufferOf(v, v.data))
	case shapeVariable:
		buffers = append(buffers, finishOffsets(v, v.offsets, dt), bufferOf(v, v.data))
	case shapeFixedList, shapePacked:
		for i, field := range storageOf(dt).(arrow.NestedType).Fields() {
			child, err := v.children[i].finish(field.Type)
			if err != nil {
				return nil, err
			}
			children = append(children, child)
		}
	case shapeDictionary:
		return v.finishDictionary(dt)
	default:
		return nil, errTypeMismatch()
	}
	return newData(dt, v.n, buffers, children, nulls), nil
}
