package agg

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/errs"
)

func bindList(c *Call) error {
	c.Type = arrow.ListOf(c.logical(0))
	return c.cast(0, c.logical(0))
}

type list struct {
	typ    arrow.DataType
	chunks []arrow.Array
	groups [][]batch.Ref
	bytes  int64
}

func newList(c Call) (accumulator, error) {
	return &list{typ: c.Type, chunks: []arrow.Array{batch.Nulls(c.Args[0].Type(), 0)}}, nil
}

func (l *list) grow(groups int) { l.groups = grown(l.groups, groups) }
func (l *list) size() int64     { return l.bytes + 24*int64(cap(l.groups)) }

func (l *list) add(ids []int32, args []arrow.Array) error {
	own, err := batch.Concat([]arrow.Array{l.chunks[0], args[0]}) // a copy needs no release
	if err != nil {
		return err
	}
	for row, id := range ids {
		l.groups[id] = append(l.groups[id], batch.Ref{Source: int32(len(l.chunks)), Row: int32(row)})
	}
	l.chunks, l.bytes = append(l.chunks, own), l.bytes+batch.ArraySize(own)+16*int64(len(ids))
	return nil
}

func (l *list) result(from, to int) (arrow.Array, error) {
	groups, offsets := l.groups[from:to], []int32{0}
	var refs []batch.Ref
	for _, group := range groups {
		refs = append(refs, group...)
		offsets = append(offsets, int32(len(refs)))
	}
	values, err := batch.Interleave(l.chunks, refs)
	if err != nil {
		return nil, err
	}
	defer values.Release()
	return wrap(l.typ, len(groups), func(row int) bool { return groups[row] != nil }, []arrow.ArrayData{values.Data()}, arrow.GetBytes(offsets)), nil
}

func bindStringAgg(c *Call) error {
	if len(c.Args) == 1 {
		c.Args = append(c.Args, expr.Text(","))
	}
	if err := c.cast(1, varchar); err != nil {
		return err
	}
	c.Type = varchar
	return c.cast(0, varchar)
}

type stringAgg struct {
	groups [][]byte
	bytes  int64
}

func newStringAgg(Call) (accumulator, error) { return new(stringAgg), nil }

func (s *stringAgg) grow(groups int) { s.groups = grown(s.groups, groups) }
func (s *stringAgg) size() int64     { return s.bytes + 24*int64(cap(s.groups)) }

func (s *stringAgg) add(ids []int32, args []arrow.Array) error {
	values, separators, valid := args[0].(*array.String), args[1].(*array.String), validRows(args)
	for row, id := range ids {
		if valid != nil && !valid(row) {
			continue
		}
		text := []byte{}
		if s.groups[id] != nil {
			text = append(s.groups[id], separators.Value(row)...)
		}
		text = append(text, values.Value(row)...)
		s.bytes += int64(cap(text) - cap(s.groups[id]))
		s.groups[id] = text
	}
	return nil
}

func (s *stringAgg) result(from, to int) (arrow.Array, error) {
	groups, offsets := s.groups[from:to], []int32{0}
	var all []byte
	for _, text := range groups {
		if len(all)+len(text) > math.MaxInt32 {
			return nil, errs.New(errs.Exhausted, "the results of string_agg pass 2 GiB; aggregate fewer rows")
		}
		all = append(all, text...)
		offsets = append(offsets, int32(len(all)))
	}
	return wrap(varchar, len(groups), func(row int) bool { return groups[row] != nil }, nil, arrow.GetBytes(offsets), all), nil
}
