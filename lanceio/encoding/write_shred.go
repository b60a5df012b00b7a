package encoding

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/javelin/javelin/lanceio/errs"
)

// step is one field on the way from the row to a column's values.
//
// While rows are held, every step has a definition level for null and the next
// one for empty. A page keeps only those that it uses.
type step struct {
	list bool
	// dim is the slots below for each slot here: 1, but for a fixed-size list of structs.
	dim int
	// scale is the levels that stand for one slot.
	scale int
	// rep is the repetition level of a slot that follows another.
	rep  uint16
	null uint16
	// visible says that a null here has a value slot.
	visible bool
	input
}

// input is an array being appended.
type input struct {
	data arrow.ArrayData
	// valid is nil if nothing is null. Its first bit is at validAt.
	valid   []byte
	validAt int
	narrow  []int32
	wide    []int64
}

func isListType(dt arrow.DataType) bool {
	return dt.ID() == arrow.LIST || dt.ID() == arrow.LARGE_LIST || dt.ID() == arrow.MAP
}

func (e *Encoder) planSteps() error {
	last := len(e.Fields) - 1
	e.steps = make([]step, last+1)
	scale := 1
	for at := last; at >= 0; at-- {
		s, dt := &e.steps[at], e.Fields[at].Type
		s.dim, s.list = 1, at < last && isListType(dt)
		if fixed, ok := dt.(*arrow.FixedSizeListType); ok && at < last {
			s.dim = int(fixed.Len())
		}
		switch {
		case dt.ID() == arrow.MAP && e.Minor < 2:
			return e.refuse(errs.Unsupported, "a map needs file version 2.2, and this is 2.%d", e.Minor)
		case dt.ID() == arrow.FIXED_SIZE_LIST && at < last && e.Minor < 2:
			return e.refuse(errs.Unsupported, "a fixed-size list of structs needs file version 2.2, and this is 2.%d", e.Minor)
		case s.list && scale > 1 || dt.ID() == arrow.FIXED_SIZE_LIST && e.lists > 0:
			return e.refuse(errs.Unsupported, "a fixed-size list of structs can neither hold a list nor lie in one; make it a plain list")
		case s.list && e.Storage == StoreBlob:
			return e.refuse(errs.Unsupported, "a blob of this kind cannot lie inside a list")
		case s.list && e.Minor > 0:
			e.lists++
		}
		scale *= s.dim
		s.scale, s.rep, s.null, s.visible = scale, uint16(e.lists), uint16(2*(last-at)+1), e.lists == 0
	}
	return nil
}

func (e *Encoder) bind(data arrow.ArrayData) {
	for at := range e.steps {
		if at > 0 {
			data = data.Children()[e.Children[at-1]]
		}
		e.steps[at].input = newInput(data)
	}
}

func (e *Encoder) unbind() {
	for at := range e.steps {
		e.steps[at].input = input{}
	}
}

func newInput(data arrow.ArrayData) input {
	in := input{data: data, validAt: data.Offset()}
	if data.NullN() != 0 {
		in.valid = in.buffer(0)
	}
	switch storageOf(data.DataType()).ID() {
	case arrow.NULL:
		in.valid, in.validAt = make([]byte, data.Len()/8+1), 0
	case arrow.LIST, arrow.MAP, arrow.STRING, arrow.BINARY:
		in.narrow = view[int32](in.buffer(1))
	case arrow.LARGE_LIST, arrow.LARGE_STRING, arrow.LARGE_BINARY:
		in.wide = view[int64](in.buffer(1))
	}
	return in
}

func (in *input) buffer(i int) []byte {
	if buffers := in.data.Buffers(); i < len(buffers) && buffers[i] != nil && buffers[i].Len() > 0 {
		return buffers[i].Bytes()
	}
	return nil
}

func (in *input) isValid(i int) bool {
	return in.valid == nil || bitutil.BitIsSet(in.valid, in.validAt+i)
}

// run returns where the slots that are as valid as the one at from end.
func (in *input) run(from, to int) (end int, valid bool) {
	if in.valid == nil {
		return to, true
	}
	valid = in.isValid(from)
	whole := byte(0)
	if valid {
		whole = 0xff
	}
	for end = from + 1; end < to && in.isValid(end) == valid; end++ {
		for (in.validAt+end)&7 == 7 && end+8 < to && in.valid[(in.validAt+end+1)>>3] == whole {
			end += 8
		}
	}
	return end, valid
}

// span returns the items or bytes of a slot.
func (in *input) span(i int) (from, to int) {
	if i += in.data.Offset(); in.narrow != nil {
		return int(in.narrow[i]), int(in.narrow[i+1])
	}
	return int(in.wide[i]), int(in.wide[i+1])
}

// shred adds slots of a step, the first of them at repetition level rep.
func (e *Encoder) shred(at, from, to int, rep uint16) error {
	s := &e.steps[at]
	for from < to {
		end, valid := s.run(from, to)
		var err error
		switch {
		case !valid:
			err = e.addNulls(at, end-from, rep)
		case at == len(e.steps)-1:
			e.addLevels(end-from, rep, s.rep, 0)
			err = e.addValues(&s.input, from, end)
		case s.list:
			err = e.shredLists(at, from, end, rep)
		default:
			offset := s.data.Offset()
			err = e.shred(at+1, (offset+from)*s.dim, (offset+end)*s.dim, rep)
		}
		if err != nil {
			return err
		}
		from, rep = end, s.rep
	}
	return nil
}

func (e *Encoder) shredLists(at, from, to int, rep uint16) error {
	s, items := &e.steps[at], e.steps[at+1].data.Len()
	for i := from; i < to; i, rep = i+1, s.rep {
		switch first, end := s.span(i); {
		case first < 0 || end < first || end > items:
			return e.errBadInput()
		case first < end:
			if err := e.shred(at+1, first, end, rep); err != nil {
				return err
			}
		case e.Minor > 0:
			e.addLevels(1, rep, rep, s.null+1)
		}
	}
	return nil
}

func (e *Encoder) errBadInput() error {
	return e.refuse(errs.Invalid, "its Arrow array has offsets or indices that are out of order or out of range")
}

func (e *Encoder) addNulls(at, n int, rep uint16) error {
	s, field := &e.steps[at], e.Fields[at]
	switch isStruct := field.Type.ID() == arrow.STRUCT; {
	case !field.Nullable && field.Type.ID() != arrow.NULL:
		return errs.New(errs.Invalid, "column %q is NOT NULL, but a row has no value for it", field.Name)
	case isStruct && e.Minor == 0:
		return errs.New(errs.Unsupported, "column %q has a null struct, which file version 2.0 cannot store; "+
			"give a struct of nulls, or copy the table to a new one", field.Name)
	case e.Minor == 0 && s.list:
		return nil // the list's own column says so
	}
	e.addLevels(n*s.scale, rep, s.rep, s.null)
	if s.visible {
		e.held.values.addBlanks(n * s.scale)
	}
	return nil
}

func (e *Encoder) addLevels(n int, firstRep, rep, def uint16) {
	p := &e.held
	if e.lists > 0 {
		p.rep = appendRepeated(append(p.rep, firstRep), rep, n-1)
	}
	if def != 0 || len(p.def) > 0 {
		p.def = appendRepeated(appendRepeated(p.def, 0, p.levels-len(p.def)), def, n)
	}
	p.levels += n
}
