package search

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/index"
	"github.com/javelin/javelin/lanceio/index/vector"
)

// A filter that passes at most fewRows rows, and at most one row in fewShare,
// leaves too few in the nearest partitions to trust. Its rows are measured one by one.
const (
	fewRows  = 4096
	fewShare = 50
)

type segment struct {
	listed *index.Segment
	model  *vector.Segment
}

// ivfSearch finds candidates in the segments of one index. Its input, if it has
// one, gives the ids of the rows that pass the filter.
type ivfSearch struct {
	hitNode
	segments []segment
}

func (n *ivfSearch) String() string {
	first := n.segments[0]
	text := fmt.Sprintf("IvfSearch index=%s type=%s metric=%s segments=%d k=%d nprobes=%d",
		first.listed.Name, first.model.Type(), n.metric, len(n.segments), n.candidates, n.minProbes)
	if n.maxProbes < unbounded {
		text += fmt.Sprintf(" max_nprobes=%d", n.maxProbes)
	}
	return text
}

func (n *ivfSearch) Open(ctx context.Context, env *exec.Env, _ int) (batch.Stream, error) {
	return n.stream(ctx, "IvfSearch", n.candidates, func(ctx context.Context) ([][]vector.Hit, error) {
		memory := budget.Reserve(ctx, "IvfSearch")
		defer memory.Release()
		matches, err := n.readMatches(ctx, env, memory)
		if err != nil {
			return nil, err
		}
		sources, live, err := n.sources(ctx, matches)
		if err != nil {
			return nil, err
		}
		find := func(query vector.Query) ([]vector.Hit, error) { return n.probe(ctx, env, sources, query) }
		if matches != nil && matches.Len() <= max(int64(n.candidates), min(fewRows, live/fewShare)) {
			env.Count(n, "exact_rows", matches.Len())
			find = func(query vector.Query) ([]vector.Hit, error) { return n.measureAll(ctx, matches, query) }
		}
		lists := make([][]vector.Hit, len(n.queries))
		return lists, budget.Each(ctx, len(lists), func(i int) (err error) {
			lists[i], err = find(n.queries[i])
			return err
		})
	})
}

// readMatches returns nil if there is no filter.
func (n *ivfSearch) readMatches(ctx context.Context, env *exec.Env, memory *budget.Reservation) (*dataset.RowSet, error) {
	if len(n.inputs) == 0 {
		return nil, nil
	}
	s, err := env.OpenAll(ctx, n.inputs[0])
	if err != nil {
		return nil, err
	}
	matches := dataset.NewRowSet()
	return matches, batch.ForEach(ctx, s, func(b arrow.RecordBatch) error {
		matches.Add(rowIDs(b)...)
		return memory.Grow(max(0, matches.Size()-memory.Held()))
	})
}

// sources also counts the live rows, if there is a filter. A segment is held to its own fragments even
// under a filter, because a row with a stable id may have been updated into another's.
func (n *ivfSearch) sources(ctx context.Context, matches *dataset.RowSet) (sources []vector.Source, rows int64, err error) {
	sources = make([]vector.Source, len(n.segments))
	for i, s := range n.segments {
		live, err := s.listed.LiveRows(ctx, n.snapshot)
		if err != nil {
			return nil, 0, err
		}
		if matches != nil {
			rows += live.Len()
		}
		sources[i] = vector.Source{Segment: s.model, Allow: func(stored uint64) (dataset.RowID, bool) {
			id, ok := s.listed.Remap(dataset.RowID(stored))
			return id, ok && (matches == nil || matches.Contains(id)) && live.Contains(id)
		}}
	}
	return sources, rows, nil
}

// probe asks the index for more rows for as long as min_distance, which is judged
// on exact distances, leaves too few of them.
func (n *ivfSearch) probe(ctx context.Context, env *exec.Env, sources []vector.Source, query vector.Query) ([]vector.Hit, error) {
	limits := vector.Limits{K: n.candidates, MinProbes: n.minProbes, MaxProbes: n.maxProbes}
	memory := budget.Reserve(ctx, "IvfSearch")
	defer memory.Release()
	for {
		hits, probed, err := vector.Search(ctx, sources, query, limits)
		env.Count(n, "probes", int64(probed))
		if err != nil || n.within.low == nil {
			return hits, err
		}
		exhausted := len(hits) < limits.K
		if hits, err = n.exactly(ctx, query, hits); err != nil || exhausted || len(hits) == n.candidates {
			return slices.Clone(hits), err
		}
		if err := memory.Grow(4 * vector.HitBytes * int64(limits.K)); err != nil {
			return nil, err
		}
		limits.K *= 2
	}
}

func (n *ivfSearch) measureAll(ctx context.Context, matches *dataset.RowSet, query vector.Query) ([]vector.Hit, error) {
	hits := make([]vector.Hit, 0, matches.Len())
	for id := range matches.All() {
		hits = append(hits, vector.Hit{ID: id})
	}
	hits, err := n.exactly(ctx, query, hits)
	return slices.Clone(hits), err
}

// exactly returns the best candidates among hits, by exact distance.
func (n *ivfSearch) exactly(ctx context.Context, query vector.Query, hits []vector.Hit) ([]vector.Hit, error) {
	hits, err := n.rescore(ctx, query, hits)
	return nearest(slices.DeleteFunc(hits, func(hit vector.Hit) bool { return n.within.tooNear(hit.Distance) }), n.candidates), err
}
