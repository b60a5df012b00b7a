package search

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/exec/internal/widen"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/index/vector"
)

// carried returns those of the fields that every segment carries.
func (v *vectorSearch) carried(segments []segment, fields []int32) (found []int32) {
	for _, field := range fields {
		lacks := func(s segment) bool { return !s.model.Carries(v.snapshot, s.listed, field) }
		if len(segments) > 0 && !slices.ContainsFunc(segments, lacks) {
			found = append(found, field)
		}
	}
	return found
}

// covers reports whether the index has included columns, and they are all that the search needs.
func (n *ivfSearch) covers(spec *VectorSpec) bool {
	carried := n.carried(n.segments, spec.Output)
	return len(n.segments[0].listed.Included) > 0 && (n.filter == nil || n.filtersItself) &&
		!slices.ContainsFunc(spec.Output, func(field int32) bool {
			_, inHit := hitPositions[field]
			return !inHit && !slices.Contains(carried, field)
		})
}

// filterPartitions has each source test the filter on the values that it carries.
func (n *ivfSearch) filterPartitions(env *exec.Env, sources []vector.Source) error {
	schema, err := n.snapshot.Project(n.filterFields)
	for i := range sources {
		source := &sources[i]
		source.Passing = func(ctx context.Context, partition int) (_ []int32, err error) {
			columns := make([]arrow.Array, len(n.filterFields))
			for j, field := range n.filterFields {
				if columns[j], err = source.Segment.Carried(ctx, field, partition); err != nil {
					return nil, err
				}
			}
			rows := array.NewRecordBatch(schema, columns, source.Segment.Rows(partition))
			defer rows.Release()
			if passing, err := expr.Select(env.Frame().Within(ctx), n.filter, rows, nil); err == nil {
				return passing, nil
			}
			// The row that the filter failed on may have been deleted.
			ids, err := source.Segment.StoredIDs(ctx, partition)
			if err != nil {
				return nil, err
			}
			live := []int32{}
			for row, id := range ids {
				if _, ok := source.Allow(id); ok {
					live = append(live, int32(row))
				}
			}
			return expr.Select(env.Frame().Within(ctx), n.filter, rows, live)
		}
	}
	return err
}

// indexColumns adds to each hit the values that its segment carries. A hit that
// came from no segment gets them from the table.
type indexColumns struct {
	top      *topK
	segments []segment
	fields   []int32
	schema   *arrow.Schema
}

func newIndexColumns(top *topK, segments []segment, fields []int32) (exec.Node, error) {
	added, err := top.snapshot.Project(fields)
	if err != nil {
		return nil, err
	}
	return &indexColumns{top, segments, fields, arrow.NewSchema(append(hitSchema.Fields(), added.Fields()...), nil)}, nil
}

func (n *indexColumns) Schema() *arrow.Schema { return n.schema }
func (n *indexColumns) Children() []exec.Node { return []exec.Node{n.top} }
func (n *indexColumns) Parts() int            { return 1 }

func (n *indexColumns) String() string {
	return fmt.Sprintf("IndexColumns index=%s columns=[%s]", n.segments[0].listed.Name, strings.Join(n.top.snapshot.Schema().Paths(n.fields), ", "))
}

func (n *indexColumns) Open(ctx context.Context, env *exec.Env, _ int) (batch.Stream, error) {
	hits, err := env.Open(ctx, n.top, 0)
	if err != nil {
		return nil, err
	}
	// Carried values may be wide, and their size is known only once they are read.
	const firstRows = 1024
	return widen.Stream(hits, n.schema, firstRows, n.extend), nil
}

// A place is one partition of one segment.
type place struct {
	segment   *vector.Segment
	partition int
}

func (n *indexColumns) extend(ctx context.Context, hits arrow.RecordBatch) (arrow.RecordBatch, error) {
	// Source 0 is the rows taken from the table, and source i is places[i-1].
	var (
		places    []place
		unindexed []dataset.RowID
	)
	refs, slots := make([]batch.Ref, hits.NumRows()), slotsOf(hits)
	for i, id := range rowIDs(hits) {
		if slots[i] == 0 {
			refs[i].Row, unindexed = int32(len(unindexed)), append(unindexed, id)
			continue
		}
		segment, err := n.segmentOf(ctx, id)
		if err != nil {
			return nil, err
		}
		partition, row := segment.Locate(slots[i])
		at := slices.Index(places, place{segment, partition})
		if at < 0 {
			at, places = len(places), append(places, place{segment, partition})
		}
		refs[i] = batch.Ref{Source: int32(at + 1), Row: int32(row)}
	}
	var taken arrow.RecordBatch
	if len(unindexed) > 0 {
		var err error
		if taken, err = n.top.snapshot.Take(ctx, unindexed, n.fields); err != nil {
			return nil, err
		}
		defer taken.Release()
	}
	columns, sources := slices.Clone(hits.Columns()), make([]arrow.Array, 1+len(places))
	for j, field := range n.fields {
		var err error
		for i, p := range places {
			if sources[i+1], err = p.segment.Carried(ctx, field, p.partition); err != nil {
				return nil, err
			}
		}
		if sources[0] = sources[len(places)]; taken != nil {
			sources[0] = taken.Column(j)
		}
		values, err := batch.Interleave(sources, refs)
		if err != nil {
			return nil, err
		}
		defer values.Release()
		columns = append(columns, values)
	}
	return array.NewRecordBatch(n.schema, columns, hits.NumRows()), nil
}

// segmentOf returns the one segment that answers for a row that some segment found.
func (n *indexColumns) segmentOf(ctx context.Context, id dataset.RowID) (*vector.Segment, error) {
	last := len(n.segments) - 1
	for _, s := range n.segments[:last] {
		if live, err := s.listed.LiveRows(ctx, n.top.snapshot); err != nil || live.Contains(id) {
			return s.model, err
		}
	}
	return n.segments[last].model, nil
}
