package vector

import (
	"context"
	"slices"

	"github.com/javelin/javelin/lanceio/file"
)

// flat stores the vectors themselves.
type flat struct {
	column *file.Column
	dim    int
}

func openFlat(_ context.Context, segment *Segment, storage *file.Reader) (quantizer, error) {
	column, err := storage.Column("flat")
	return &flat{column, segment.dim}, err
}

func (f *flat) exact() bool      { return true }
func (f *flat) prepare(*scratch) {}

func (f *flat) bytes(n int) (own, partition int64) { return 0, 4 * int64(n) * int64(f.dim) }

func (f *flat) load(ctx context.Context, rows file.Range, _ []float32) (codes, error) {
	values, err := readLists[float32](ctx, f.column, rows, f.dim)
	return flatCodes(slices.Clone(values)), err
}

type flatCodes []float32

func (vectors flatCodes) scan(s *scratch, ids []uint64, _ float32) {
	var distances [runRows]float32
	for run := range slices.Chunk(ids, runRows) {
		s.query.Distances(distances[:len(run)], vectors)
		s.offerRun(run, distances[:len(run)])
		vectors = vectors[len(run)*len(s.query.values):]
	}
}
