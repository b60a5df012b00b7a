package search

import (
	"context"
	"fmt"
	"slices"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/index"
	"github.com/javelin/javelin/lanceio/index/vector"
)

type segment struct {
	listed *index.Segment
	model  *vector.Segment
}

// ivfSearch finds candidates in the segments of one index. If there is a
// filter, its input is a scan for the ids of the rows that pass.
type ivfSearch struct {
	hitNode
	segments     []segment
	filter       expr.Expr
	filterFields []int32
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
	return n.stream(ctx, "IvfSearch", n.candidates, func(ctx context.Context) (_ [][]vector.Hit, err error) {
		live := make([]*dataset.RowSet, len(n.segments))
		for i, s := range n.segments {
			if live[i], err = s.listed.LiveRows(ctx, n.snapshot); err != nil {
				return nil, err
			}
		}
		if n.filter != nil {
			return n.searchFiltered(ctx, env, live)
		}
		return n.searchAmong(ctx, env, n.sources(live, nil))
	})
}

// sources allows each segment its live rows that are in matches, or all of them if that is nil.
// Matches alone would not do: a row with a stable id may have been updated into another segment.
func (n *ivfSearch) sources(live []*dataset.RowSet, matches *dataset.RowSet) []vector.Source {
	sources := make([]vector.Source, len(n.segments))
	for i, s := range n.segments {
		sources[i] = vector.Source{Segment: s.model, Allow: func(stored uint64) (dataset.RowID, bool) {
			id, ok := s.listed.Remap(dataset.RowID(stored))
			return id, ok && (matches == nil || matches.Contains(id)) && live[i].Contains(id)
		}}
	}
	return sources
}

func (n *ivfSearch) searchAmong(ctx context.Context, env *exec.Env, sources []vector.Source) ([][]vector.Hit, error) {
	return n.eachQuery(ctx, func(query vector.Query) ([]vector.Hit, error) { return n.probe(ctx, env, sources, query) })
}

func (n *ivfSearch) eachQuery(ctx context.Context, find func(vector.Query) ([]vector.Hit, error)) ([][]vector.Hit, error) {
	lists := make([][]vector.Hit, len(n.queries))
	return lists, budget.Each(ctx, len(lists), func(i int) (err error) {
		lists[i], err = find(n.queries[i])
		return err
	})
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
			return hits, err
		}
		if err := memory.Grow(4 * vector.HitBytes * int64(limits.K)); err != nil {
			return nil, err
		}
		limits.K *= 2
	}
}

// exactly returns the best candidates among hits, by exact distance.
func (n *ivfSearch) exactly(ctx context.Context, query vector.Query, hits []vector.Hit) ([]vector.Hit, error) {
	hits, err := n.rescore(ctx, query, hits)
	hits = slices.DeleteFunc(hits, func(hit vector.Hit) bool { return n.within.tooNear(hit.Distance) })
	return slices.Clone(nearest(hits, n.candidates)), err
}
