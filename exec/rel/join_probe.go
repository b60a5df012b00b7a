package rel

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/errs"
)

// matchState is what a left row has met so far.
type matchState uint8

const (
	noMatch matchState = iota
	unknownMatch
	match
)

// prober passes left batches by one built block.
type prober struct {
	*joiner
	built *built
	last  bool

	left   arrow.RecordBatch
	states []matchState
	// lefts and rights are the pairs with equal keys that wait to be tested.
	lefts, rights []int32
	// settled counts the left rows that were output or found to match.
	settled int32
}

// probing is the left parts of a join, each joined with the same built rows.
type probing struct {
	shape
	owner *joiner
	built *built
}

func (n *probing) String() string { return "Probe" }

func (n *probing) Open(ctx context.Context, env *exec.Env, part int) (batch.Stream, error) {
	return start(ctx, env, n, func(r *run) error {
		left, err := env.Open(r.ctx, n.owner.Left, part)
		if err != nil {
			return err
		}
		own := &joiner{join: n.owner.join, run: r, rightHasRow: n.owner.rightHasRow, rightHasNull: n.owner.rightHasNull}
		return (&prober{joiner: own, built: n.built, last: true}).probeAll(left, nil)
	})
}

func (p *prober) probeAll(left batch.Stream, saved *savedStates) error {
	number := 0
	return batch.ForEach(p.ctx, left, func(b arrow.RecordBatch) error {
		states := make([]matchState, b.NumRows())
		if saved != nil {
			if number == len(*saved) {
				*saved = append(*saved, states)
			}
			states = (*saved)[number]
			number++
		}
		return p.probe(b, states)
	})
}

func (p *prober) probe(left arrow.RecordBatch, states []matchState) error {
	columns, err := p.loadKeys(left, p.LeftKeys)
	if err != nil {
		return err
	}
	defer batch.Release(columns)
	p.ids = p.built.table.Find(&p.rows, p.ids)
	p.dropNulls(p.ids, columns)
	p.left, p.states, p.settled = left, states, 0
	pairs, untested := p.Kind.pairsRows(), p.Residual == nil && p.Test == nil
	room := rowsThatFit(widthOf(left) + p.built.width)
	p.lefts, p.rights = slices.Grow(p.lefts, min(room, len(p.ids))), slices.Grow(p.rights, min(room, len(p.ids)))
	for row, id := range p.ids {
		if id < 0 {
			continue
		}
		for _, right := range p.built.order[p.built.starts[id]:p.built.starts[id+1]] {
			if !pairs && (untested || states[row] == match) {
				states[row] = match
				break
			}
			if len(p.lefts) == room {
				if err := p.flush(int32(row)); err != nil {
					return err
				}
			}
			p.lefts, p.rights = append(p.lefts, int32(row)), append(p.rights, right)
		}
	}
	if err := p.flush(int32(left.NumRows())); err != nil || pairs || !p.last {
		return err
	}
	if p.Kind == MarkJoin {
		return p.emitMarks(columns)
	}
	var sel []int32
	for row, state := range states {
		if (state == match) == (p.Kind == SemiJoin) {
			sel = append(sel, int32(row))
		}
	}
	return p.give(p.pairs(left, nil, sel, nil))
}

// flush tests the waiting pairs. No left row before complete has any more to come.
func (p *prober) flush(complete int32) error {
	defer func() { p.lefts, p.rights = p.lefts[:0], p.rights[:0] }()
	if err := p.ctx.Err(); err != nil {
		return err
	}
	if len(p.lefts) > 0 && (p.Residual != nil || p.Test != nil) {
		if err := p.test(); err != nil {
			return err
		}
	}
	for _, row := range p.lefts {
		if p.Kind == SingleJoin && p.states[row] == match {
			return errs.New(errs.Invalid, "a sub-select used as a value returned more than one row; add an aggregate or LIMIT 1")
		}
		p.states[row] = match
	}
	if p.built.matched != nil {
		for _, row := range p.rights {
			p.built.matched[row] = true
		}
	}
	if !p.Kind.pairsRows() {
		return nil
	}
	lefts, rights := p.lefts, p.rights
	if p.Kind.keepsLeft() && p.last {
		lefts, rights = p.withUnmatched(complete)
	}
	if len(lefts) == 0 {
		return nil
	}
	return p.give(p.pairs(p.left, p.built.rows, lefts, rights))
}

// withUnmatched puts the left rows without a match in their places among the pairs.
func (p *prober) withUnmatched(complete int32) (lefts, rights []int32) {
	size := max(len(p.lefts), int(complete-p.settled))
	lefts, rights = make([]int32, 0, size), make([]int32, 0, size)
	settle := func(before int32) {
		for ; p.settled < before; p.settled++ {
			if p.states[p.settled] != match {
				lefts, rights = append(lefts, p.settled), append(rights, -1)
			}
		}
	}
	for i, row := range p.lefts {
		settle(row)
		lefts, rights = append(lefts, row), append(rights, p.rights[i])
	}
	settle(complete)
	return lefts, rights
}

// test keeps the pairs for which Residual and Test are true.
func (p *prober) test() error {
	fields, columns := make([]arrow.Field, len(p.tested)), make([]arrow.Array, len(p.tested))
	for c, used := range p.tested {
		var err error
		if !used {
			columns[c] = array.NewNull(len(p.lefts))
		} else if columns[c], err = pairColumn(p.left, p.built.rows, p.lefts, p.rights, c); err != nil {
			batch.Release(columns[:c])
			return err
		}
		fields[c] = arrow.Field{Type: columns[c].DataType(), Nullable: true}
	}
	both := batch.New(arrow.NewSchema(fields, nil), columns, len(p.lefts))
	defer both.Release()
	var sel []int32
	var err error
	if p.Residual != nil {
		if sel, err = expr.Select(p.frame, p.Residual, both, nil); err != nil {
			return err
		}
		for i, pair := range sel {
			p.lefts[i], p.rights[i] = p.lefts[pair], p.rights[pair]
		}
		p.lefts, p.rights = p.lefts[:len(sel)], p.rights[:len(sel)]
	}
	if p.Test == nil || len(p.lefts) == 0 {
		return nil
	}
	result, err := expr.Evaluate(p.frame, p.Test, both, sel)
	if err != nil {
		return err
	}
	defer result.Release()
	truth, typed := result.(*array.Boolean)
	for i, row := range p.lefts {
		if !typed || truth.IsNull(i) {
			p.states[row] = max(p.states[row], unknownMatch)
		} else if truth.Value(i) {
			p.states[row] = match
		}
	}
	p.lefts, p.rights = p.lefts[:0], p.rights[:0]
	return nil
}

func (p *prober) emitMarks(keyColumns []arrow.Array) error {
	marks := array.NewBooleanBuilder(memory.DefaultAllocator)
	defer marks.Release()
	for row, state := range p.states {
		if state == unknownMatch || state == noMatch && (p.rightHasNull || p.rightHasRow && keyColumns[0].IsNull(row)) {
			marks.AppendNull()
		} else {
			marks.Append(state == match)
		}
	}
	mark := marks.NewArray()
	defer mark.Release()
	columns := make([]arrow.Array, len(p.Output))
	for i, c := range p.Output {
		if columns[i] = mark; c < int(p.left.NumCols()) {
			columns[i] = p.left.Column(c)
		}
	}
	return p.give(array.NewRecordBatch(p.schema, columns, p.left.NumRows()), nil)
}

// pairs returns the output columns of some pairs of rows; -1 is a row of nulls.
func (j *join) pairs(left, right arrow.RecordBatch, lefts, rights []int32) (arrow.RecordBatch, error) {
	whole := len(lefts) == int(left.NumRows())
	for i := 0; whole && i < len(lefts); i++ {
		whole = lefts[i] == int32(i)
	}
	columns := make([]arrow.Array, len(j.Output))
	for i, c := range j.Output {
		var err error
		if whole && c < int(left.NumCols()) {
			columns[i] = left.Column(c)
			columns[i].Retain()
		} else if columns[i], err = pairColumn(left, right, lefts, rights, c); err != nil {
			batch.Release(columns[:i])
			return nil, err
		}
	}
	return batch.New(j.schema, columns, len(lefts)), nil
}

func pairColumn(left, right arrow.RecordBatch, lefts, rights []int32, c int) (arrow.Array, error) {
	if c < int(left.NumCols()) {
		return batch.Take(left.Column(c), lefts)
	}
	return batch.Take(right.Column(c-int(left.NumCols())), rights)
}
