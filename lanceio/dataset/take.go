package dataset

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/store"
)

// Below this many values, waking another thread costs more than it saves.
const minParallelValues = 128

// Take returns top-level fields of the given rows, in that order, as one batch.
// Rows may repeat. One that is missing or deleted is an errs.NotFound error.
func (s *Snapshot) Take(ctx context.Context, rows []RowID, fields []int32) (arrow.RecordBatch, error) {
	addrs, err := s.Addrs(ctx, rows)
	if err != nil {
		return nil, err
	}
	return s.TakeAddrs(ctx, addrs, fields)
}

// TakeAddrs is Take by address.
func (s *Snapshot) TakeAddrs(ctx context.Context, rows []RowAddr, fields []int32) (arrow.RecordBatch, error) {
	projected, err := s.Project(fields)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return batch.Empty(projected), nil
	}
	groups, refs := groupByFragment(rows)
	// The pieces of a field are neighbours, in the order of the groups.
	pieces := make([]arrow.Array, len(fields)*len(groups))
	defer batch.Release(pieces)
	takeGroup := func(g int) error {
		columns, err := s.bindLive(ctx, groups[g], fields)
		if err != nil {
			return err
		}
		return s.eachRead(ctx, len(columns), func(i int) (err error) {
			pieces[i*len(groups)+g], err = columns[i].Take(ctx, groups[g].offsets)
			return err
		})
	}
	if len(rows)*len(fields) >= minParallelValues && !store.IsRemote(s.table.store) {
		err = budget.Each(ctx, len(groups), takeGroup)
	} else {
		err = s.eachRead(ctx, len(groups), takeGroup)
	}
	if err != nil {
		return nil, err
	}
	arrays := make([]arrow.Array, len(fields))
	for i := range arrays {
		if sources := pieces[i*len(groups):][:len(groups)]; refs == nil {
			arrays[i], sources[0] = sources[0], nil
		} else if arrays[i], err = batch.Interleave(sources, refs); err != nil {
			batch.Release(arrays[:i])
			return nil, err
		}
	}
	return batch.New(projected, arrays, len(rows)), nil
}

// rowGroup is distinct, ascending rows of one fragment.
type rowGroup struct {
	fragment uint32
	offsets  []uint32
}

// groupByFragment also says where among the groups each row went, unless the
// rows are one group as they stand.
func groupByFragment(rows []RowAddr) ([]rowGroup, []batch.Ref) {
	order := make([]int32, len(rows))
	for i := range order {
		order[i] = int32(i)
	}
	sorted := slices.IsSorted(rows)
	if !sorted {
		slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(rows[a], rows[b]) })
	}
	var groups []rowGroup
	offsets, start := make([]uint32, 0, len(rows)), 0
	refs := make([]batch.Ref, len(rows))
	for n, i := range order {
		row := rows[i]
		if n == 0 || row.Fragment() != groups[len(groups)-1].fragment {
			groups, start = append(groups, rowGroup{fragment: row.Fragment()}), len(offsets)
		}
		if n == 0 || row != rows[order[n-1]] {
			offsets = append(offsets, row.Offset())
			groups[len(groups)-1].offsets = offsets[start:]
		}
		refs[i] = batch.Ref{Source: int32(len(groups) - 1), Row: int32(len(offsets) - 1 - start)}
	}
	if sorted && len(groups[0].offsets) == len(rows) {
		return groups, nil
	}
	return groups, refs
}

// bindLive is bind, after checking that the group's rows exist.
func (s *Snapshot) bindLive(ctx context.Context, group rowGroup, fields []int32) ([]column, error) {
	deleted, err := s.Deleted(ctx, group.fragment)
	if err != nil {
		return nil, err
	}
	f := s.byID[group.fragment]
	for _, offset := range group.offsets {
		if int64(offset) >= f.PhysicalRows || deleted != nil && deleted.Contains(offset) {
			return nil, errs.New(errs.NotFound, "version %d of table %s has no row at offset %d of fragment %d", s.Version(), s.table.name(), offset, f.ID)
		}
	}
	return s.bind(ctx, f, fields)
}
