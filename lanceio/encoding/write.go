package encoding

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/pb/enc20pb"
)

// Storage says how a column holds its field.
type Storage uint8

// The ways to store a field.
const (
	StorePlain  Storage = iota
	StoreJSON           // text, as JSONB
	StorePacked         // a struct, row by row
	StoreBlob           // bytes, outside the pages
	StoreBlobV2         // the same, described as version 2.2 does
)

// ColumnSpec describes a column to write.
type ColumnSpec struct {
	// Fields lead from the top-level field to the column's own. Errors quote their names.
	Fields []arrow.Field
	// Children gives the position of each field but the first within its parent.
	Children []int
	Storage  Storage
	// Minor is the x of file version 2.x.
	Minor int
}

// Sink takes what an Encoder makes.
type Sink interface {
	// WriteBuffer stores a buffer, which it does not keep, and says where.
	WriteBuffer(data []byte) (Extent, error)
	// AddPage records a page that starts in the given top-level row.
	AddPage(page PageInfo, firstRow int64)
}

// Encoder collects the rows of one column and turns them into pages. After an
// error it must be dropped.
type Encoder struct {
	ColumnSpec
	sink  Sink
	steps []step
	// lists counts the steps that take a repetition level.
	lists int
	held  pageDraft
	// dictionary is set for a dictionary field, whose held values are then indices.
	dictionary *dictionaryDraft
	packed     []packedPart
	// firstRow and nextRow bound the top-level rows that are held.
	firstRow, nextRow int64
	pages             int
}

// pageDraft is rows that have not been encoded yet.
type pageDraft struct {
	levels int
	// rep is empty without lists, and def while every level is 0.
	rep, def []uint16
	values   valueDraft
}

// NewEncoder refuses a column that the file version cannot hold.
func NewEncoder(spec ColumnSpec, sink Sink) (*Encoder, error) {
	e := &Encoder{ColumnSpec: spec, sink: sink}
	if err := e.planSteps(); err != nil {
		return nil, err
	}
	return e, e.planValues()
}

func (e *Encoder) field() arrow.Field { return e.Fields[len(e.Fields)-1] }

func (e *Encoder) refuse(kind errs.Kind, format string, args ...any) error {
	return errs.New(kind, "column %q: "+format, append([]any{e.field().Name}, args...)...)
}

// Append takes rows from to to of the top-level field's array, and keeps no reference to it.
func (e *Encoder) Append(data arrow.ArrayData, from, to int) error {
	defer e.unbind()
	e.bind(data)
	if e.dictionary != nil {
		if err := e.admitDictionary(); err != nil {
			return err
		}
	}
	e.nextRow += int64(to - from)
	return e.shred(0, from, to, e.steps[0].rep)
}

// HeldBytes returns the size of the rows that await Flush.
func (e *Encoder) HeldBytes() int {
	size := 2*len(e.held.rep) + 2*len(e.held.def) + e.held.values.heldBytes()
	if e.dictionary != nil {
		size += e.dictionary.items.heldBytes()
	}
	return size
}

// Flush writes the rows held as one page or, rarely, several.
func (e *Encoder) Flush() (err error) {
	switch {
	case e.held.levels == 0:
	case e.Minor == 0:
		err = e.writeArrayPage()
	default:
		err = e.writeLayout(e.held, e.firstRow)
	}
	e.held.levels, e.held.rep, e.held.def = 0, e.held.rep[:0], e.held.def[:0]
	e.held.values.reset()
	if e.dictionary != nil {
		e.dictionary = newDictionaryDraft(&e.dictionary.items)
	}
	e.firstRow = e.nextRow
	return err
}

// Finish is the last Flush.
func (e *Encoder) Finish() error {
	if e.Minor == 0 && e.held.levels == 0 && e.pages == 0 && e.nextRow > 0 {
		return e.writeArrayPage() // Lance wants a page of items even if every list is empty
	}
	return e.Flush()
}

// Shrink gives up, after Flush, the memory that was kept for the next page.
func (e *Encoder) Shrink() { e.held = pageDraft{values: e.held.values.blank()} }

// ColumnEncoding returns the encoding to record for the column as a whole.
func (e *Encoder) ColumnEncoding() ([]byte, error) {
	column := &enc20pb.ColumnEncoding{ColumnEncoding: &enc20pb.ColumnEncoding_Values{Values: &emptypb.Empty{}}}
	if e.Storage == StoreBlob && e.Minor == 0 {
		column = &enc20pb.ColumnEncoding{ColumnEncoding: &enc20pb.ColumnEncoding_Blob{Blob: &enc20pb.Blob{Inner: column}}}
	}
	return marshalAny(column)
}

func (e *Encoder) writePage(description proto.Message, rows int, firstRow int64, buffers [][]byte) (err error) {
	page := PageInfo{Rows: int64(rows), Buffers: make([]Extent, len(buffers))}
	if page.Encoding, err = marshalAny(description); err != nil {
		return err
	}
	for i, buffer := range buffers {
		if page.Buffers[i], err = e.sink.WriteBuffer(buffer); err != nil {
			return err
		}
	}
	e.sink.AddPage(page, firstRow)
	e.pages++
	return nil
}

func marshalAny(message proto.Message) ([]byte, error) {
	value, err := proto.Marshal(message)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&anypb.Any{TypeUrl: "/" + string(proto.MessageName(message)), Value: value})
}

// appendRepeated appends n copies of value.
func appendRepeated[T comparable](s []T, value T, n int) []T {
	s = reserve(s, n)[:len(s)+n]
	added := s[len(s)-n:]
	var zero T
	if value == zero {
		clear(added)
		return s
	}
	for i := range added {
		added[i] = value
	}
	return s
}

// padTo appends zeros up to a multiple of size.
func padTo(b []byte, size int) []byte { return appendRepeated(b, 0, (size-len(b)%size)%size) }

// appendWord appends the low size bytes of a number.
func appendWord(b []byte, size int, word uint64) []byte {
	b = slices.Grow(b, 8)
	view[uint64](b[len(b) : len(b)+8])[0] = word
	return b[:len(b)+size]
}
