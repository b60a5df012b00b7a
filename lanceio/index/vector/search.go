package vector

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/javelin/javelin/internal/simd"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
)

// A Source is a searchable segment and the rows that it may answer with.
type Source struct {
	Segment *Segment
	// Allow gives the present id of a stored row, and whether it may be returned.
	// It is asked only about rows near enough to be kept.
	Allow func(stored uint64) (dataset.RowID, bool)
}

// Limits bound a search. Each must be positive.
type Limits struct {
	K int
	// MinProbes partitions of each segment are scanned, and then others, nearest
	// first and up to MaxProbes, while fewer than K rows have been found.
	MinProbes, MaxProbes int
}

// Search returns the nearest rows of the sources, by distance and then row id,
// and how many partitions it probed. The query's metric must be theirs.
func Search(ctx context.Context, sources []Source, query Query, limits Limits) (hits []Hit, probed int, err error) {
	s := scratchPool.Get().(*scratch)
	defer s.recycle()
	s.query, s.scanned, s.probed = query, 0, 0
	s.best.Reset(limits.K)
	for i := range sources {
		source := &sources[i]
		if dim := source.Segment.dim; dim != len(query.values) {
			return nil, 0, source.Segment.blame(errs.New(errs.Corrupt, "it holds vectors of %d values, not %d", dim, len(query.values)))
		}
		for _, centroid := range s.nearestPartitions(source.Segment, limits.MinProbes) {
			if err := s.probe(ctx, source, centroid); err != nil {
				return nil, 0, err
			}
		}
	}
	if s.best.Len() < limits.K && limits.MaxProbes > limits.MinProbes {
		if err := s.widen(ctx, sources, limits); err != nil {
			return nil, 0, err
		}
	}
	return slices.Clone(s.best.Sorted()), s.probed, nil
}

// scratch is the working memory of one search.
type scratch struct {
	query           Query
	source          *Source // that the quantizer is prepared for
	best, nearest   Best
	distances       []float32
	scanned, probed int
	pq              pqScratch
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) recycle() {
	const maxPooledHits = 1 << 16
	s.query, s.source = Query{}, nil
	if cap(s.best.hits) <= maxPooledHits {
		scratchPool.Put(s)
	}
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// nearestPartitions returns up to n hits whose ids are partition numbers.
func (s *scratch) nearestPartitions(segment *Segment, n int) []Hit {
	s.distances = resized(s.distances, len(segment.partitions))
	if s.query.metric == Dot {
		s.query.Distances(s.distances, segment.centroids)
	} else {
		simd.L2Rows(s.distances, s.query.values, segment.centroids)
	}
	s.nearest.Reset(n)
	for i, distance := range s.distances {
		if s.nearest.Admits(distance) {
			s.nearest.Offer(Hit{dataset.RowID(i), distance})
		}
	}
	return s.nearest.Sorted()
}

func (s *scratch) probe(ctx context.Context, source *Source, centroid Hit) error {
	segment := source.Segment
	s.probed++
	if rows := segment.partitions[centroid.ID]; rows.Start == rows.End {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	p, err := segment.partition(ctx, int(centroid.ID))
	if err != nil {
		return err
	}
	if s.source != source {
		s.source = source
		segment.quantizer.prepare(s)
	}
	p.codes.scan(s, p.ids, centroid.Distance)
	return nil
}

func (s *scratch) widen(ctx context.Context, sources []Source, limits Limits) error {
	type candidate struct {
		source   *Source
		centroid Hit
	}
	var rest []candidate
	for i := range sources {
		ranked := s.nearestPartitions(sources[i].Segment, limits.MaxProbes)
		for _, centroid := range ranked[min(limits.MinProbes, len(ranked)):] {
			rest = append(rest, candidate{&sources[i], centroid})
		}
	}
	slices.SortStableFunc(rest, func(a, b candidate) int { return cmp.Compare(a.centroid.Distance, b.centroid.Distance) })
	for _, next := range rest {
		if err := s.probe(ctx, next.source, next.centroid); err != nil || s.best.Len() == limits.K {
			return err
		}
	}
	return nil
}

// admits leaves out infinite distances, as an index has no such rows.
func (s *scratch) admits(distance float32) bool {
	return s.best.Admits(distance) && distance <= math.MaxFloat32
}

func (s *scratch) offerRun(ids []uint64, distances []float32) {
	for i, distance := range distances {
		if !s.admits(distance) {
			continue
		}
		if id, ok := s.source.Allow(ids[i]); ok {
			s.best.Offer(Hit{id, distance})
		}
	}
}
