package file

import (
	"context"
	"sync"

	"github.com/javelin/javelin/lanceio/encoding"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/store"
)

const (
	// Copying a gap of this size costs about as much as another system call.
	mergeGap = 4 << 10
	// maxFetchBytes bounds what one page reads at a time.
	maxFetchBytes = 1 << 32
	// maxPooledBytes keeps a rare huge read from living on in the pool.
	maxPooledBytes = 16 << 20
)

// source is the encoding.Source of one file, for one goroutine. It reuses its
// memory from fetch to fetch, since pages copy what they keep.
type source struct {
	ctx   context.Context
	store store.Store
	path  string
	size  int64

	arena  []byte
	pieces [][]byte
	spans  []encoding.Extent
	within []Range // for the caller: its rows in one page
}

var sources = sync.Pool{New: func() any { return new(source) }}

func (r *Reader) borrowSource(ctx context.Context) *source {
	s := sources.Get().(*source)
	s.ctx, s.store, s.path, s.size = ctx, r.store, r.path, r.meta.Size
	return s
}

func (s *source) release() {
	s.ctx, s.store = nil, nil
	if cap(s.arena) <= maxPooledBytes {
		sources.Put(s)
	}
}

func (s *source) Size() int64 { return s.size }

func (s *source) check(e encoding.Extent) error {
	if e.Off < 0 || e.Len < 0 || e.Off > s.size || e.Len > s.size-e.Off {
		return errOutside(uint64(e.Off), uint64(e.Len))
	}
	return nil
}

func (s *source) ReadAt(dst []byte, off int64) error {
	if err := s.check(encoding.Extent{Off: off, Len: int64(len(dst))}); err != nil || len(dst) == 0 {
		return err
	}
	if err := s.store.ReadAt(s.ctx, s.path, dst, off); err != nil {
		return storeError{err}
	}
	return nil
}

func (s *source) Fetch(extents []encoding.Extent) ([][]byte, error) {
	s.spans = s.spans[:0]
	var total int64
	for _, e := range extents {
		if err := s.check(e); err != nil {
			return nil, err
		}
		if last := len(s.spans) - 1; last >= 0 && joins(s.spans[last], e) {
			growth := max(0, e.Off+e.Len-s.spans[last].Off-s.spans[last].Len)
			s.spans[last].Len += growth
			total += growth
		} else {
			s.spans = append(s.spans, e)
			total += e.Len + 8
		}
		if total > maxFetchBytes {
			return nil, errs.New(errs.Exhausted, "the rows read at once take more than 4 GiB of one page; read fewer rows")
		}
	}
	if remote, ok := s.store.(store.RangeReader); ok {
		return s.fetchRemote(remote, extents)
	}
	if int64(cap(s.arena)) < total {
		s.arena = make([]byte, total+total/4)
	}
	s.pieces = s.pieces[:0]
	free := s.arena
	for _, span := range s.spans {
		data := free[:span.Len]
		free = free[min((len(data)+7)&^7, len(free)):]
		if err := s.ReadAt(data, span.Off); err != nil {
			return nil, err
		}
		for len(extents) > 0 && extents[0].Off >= span.Off && extents[0].Off+extents[0].Len <= span.Off+span.Len {
			e := extents[0]
			s.pieces, extents = append(s.pieces, data[e.Off-span.Off:][:e.Len:e.Len]), extents[1:]
		}
	}
	return s.pieces, nil
}

func joins(span, e encoding.Extent) bool {
	return e.Off >= span.Off && e.Off <= span.Off+span.Len+mergeGap
}

func (s *source) fetchRemote(remote store.RangeReader, extents []encoding.Extent) ([][]byte, error) {
	ranges := make([]store.Range, len(extents))
	for i, e := range extents {
		ranges[i] = store.Range(e)
	}
	pieces, err := remote.ReadRanges(s.ctx, s.path, ranges)
	if err != nil {
		return nil, storeError{err}
	}
	return pieces, nil
}
