package batch

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// The kernels allocate on the Go heap. They fail, as Exhausted, only when a
// result outgrows its type: 2 GiB of strings, or a dictionary's index width.

// Ref names one row of one of several sources. A negative Source is a null.
type Ref struct{ Source, Row int32 }

// Take returns the given rows of a, in order. A negative row gives a null.
func Take(a arrow.Array, rows []int32) (arrow.Array, error) {
	return finish(take(a.Data(), rows))
}

// TakeBatch is Take for every column.
func TakeBatch(b arrow.RecordBatch, rows []int32) (arrow.RecordBatch, error) {
	return build(b.Schema(), len(rows), func(c int) (arrow.Array, error) { return Take(b.Column(c), rows) })
}

// Filter returns the rows of b that sel lists in ascending order, without
// copying if they are consecutive.
func Filter(b arrow.RecordBatch, sel []int32) (arrow.RecordBatch, error) {
	if n := len(sel); n > 0 && int(sel[n-1]-sel[0]) == n-1 {
		return Slice(b, int(sel[0]), int(sel[0])+n), nil
	}
	return TakeBatch(b, sel)
}

// Selected appends to sel the rows where mask is true, and so not null.
func Selected(sel []int32, mask *array.Boolean) []int32 {
	data := mask.Data()
	values, valid, offset := buffer(data, 1), validity(data), data.Offset()
	end := offset + data.Len()
	for at := offset &^ 7; at < end; at += 8 {
		set := values[at>>3]
		if valid != nil {
			set &= valid[at>>3]
		}
		for ; set != 0; set &= set - 1 {
			if row := at + bits.TrailingZeros8(set); row >= offset && row < end {
				sel = append(sel, int32(row-offset))
			}
		}
	}
	return sel
}

// Interleave picks rows from one or more arrays of one type.
func Interleave(sources []arrow.Array, refs []Ref) (arrow.Array, error) {
	return spliceArrays(sources[0].DataType(), sources, spansOfRefs(refs))
}

// InterleaveBatches is Interleave for every column. With no sources, every ref is null.
func InterleaveBatches(schema *arrow.Schema, sources []arrow.RecordBatch, refs []Ref) (arrow.RecordBatch, error) {
	return spliceBatches(schema, sources, spansOfRefs(refs))
}

// Concat joins one or more arrays of one type.
func Concat(arrays []arrow.Array) (arrow.Array, error) {
	if len(arrays) == 1 {
		arrays[0].Retain()
		return arrays[0], nil
	}
	var whole spans
	for i, a := range arrays {
		whole.add(i, 0, a.Len())
	}
	return spliceArrays(arrays[0].DataType(), arrays, whole)
}

// ConcatBatches joins any number of batches.
func ConcatBatches(schema *arrow.Schema, batches []arrow.RecordBatch) (arrow.RecordBatch, error) {
	if len(batches) == 1 {
		return array.NewRecordBatch(schema, batches[0].Columns(), batches[0].NumRows()), nil
	}
	var whole spans
	for i, b := range batches {
		whole.add(i, 0, int(b.NumRows()))
	}
	return spliceBatches(schema, batches, whole)
}

// Copy returns b in buffers of its own, so that keeping it does not keep
// whatever b is a slice of.
func Copy(b arrow.RecordBatch) (arrow.RecordBatch, error) {
	var whole spans
	whole.add(0, 0, int(b.NumRows()))
	return spliceBatches(b.Schema(), []arrow.RecordBatch{b}, whole)
}

// Nulls returns n nulls of any type.
func Nulls(t arrow.DataType, n int) arrow.Array {
	var none spans
	none.add(-1, 0, n)
	a, _ := finish(splice(t, nil, none)) // nulls outgrow nothing
	return a
}

// Empty returns a batch of no rows.
func Empty(schema *arrow.Schema) arrow.RecordBatch {
	b, _ := build(schema, 0, func(c int) (arrow.Array, error) { return Nulls(schema.Field(c).Type, 0), nil })
	return b
}

// Slice returns rows from to to of b, without copying.
func Slice(b arrow.RecordBatch, from, to int) arrow.RecordBatch {
	if from == 0 && int64(to) == b.NumRows() {
		b.Retain()
		return b
	}
	return b.NewSlice(int64(from), int64(to))
}

// New returns a batch that takes over the caller's references to columns.
func New(schema *arrow.Schema, columns []arrow.Array, rows int) arrow.RecordBatch {
	defer Release(columns)
	return array.NewRecordBatch(schema, columns, int64(rows))
}

// Release releases every item that is not nil.
func Release[T interface{ Release() }](items []T) {
	for _, item := range items {
		if any(item) != nil {
			item.Release()
		}
	}
}

func build(schema *arrow.Schema, rows int, column func(c int) (arrow.Array, error)) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, schema.NumFields())
	for c := range columns {
		var err error
		if columns[c], err = column(c); err != nil {
			Release(columns[:c])
			return nil, err
		}
	}
	return New(schema, columns, rows), nil
}

func finish(data arrow.ArrayData, err error) (arrow.Array, error) {
	if err != nil {
		return nil, err
	}
	defer data.Release()
	return array.MakeFromData(data), nil
}

func spansOfRefs(refs []Ref) spans {
	picked := spans{list: make([]span, 0, len(refs))}
	for _, ref := range refs {
		picked.add(int(ref.Source), int(ref.Row), 1)
	}
	return picked
}

func spliceArrays(t arrow.DataType, arrays []arrow.Array, picked spans) (arrow.Array, error) {
	sources := make([]arrow.ArrayData, len(arrays))
	for i, a := range arrays {
		sources[i] = a.Data()
	}
	return finish(splice(t, sources, picked))
}

func spliceBatches(schema *arrow.Schema, batches []arrow.RecordBatch, picked spans) (arrow.RecordBatch, error) {
	sources := make([]arrow.ArrayData, len(batches))
	return build(schema, picked.rows, func(c int) (arrow.Array, error) {
		for i, b := range batches {
			sources[i] = b.Column(c).Data()
		}
		return finish(splice(schema.Field(c).Type, sources, picked))
	})
}
