package vector

import (
	"context"
	"slices"

	"github.com/javelin/javelin/internal/simd"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/file"
	"github.com/javelin/javelin/pb/indexpb"
)

const (
	codewords  = len(simd.Table{})
	tableBytes = 4 * int64(codewords)
)

// pq is product quantization with 8-bit codes. Under L2 a row y is stored less
// its centroid c, and for any point o
//
//	|q-c-y|² = |q-c|² + (|y|² + 2(c-o)·y) - 2(q-o)·y
//
// The middle term is tabled when a partition is loaded and the last once for a
// query, so a probe only adds two tables. The origin o is the centroids' mean,
// which keeps the terms small for data that lies far from zero. Cosine is half
// of this on unit vectors. Dot has only a last term, -q·y.
type pq struct {
	column     *file.Column
	transposed bool
	metric     Metric
	subVectors int
	elements   []simd.Table // elements[j][c] is dimension j of codeword c
	squares    []simd.Table // each sub-vector's share of |y|²
	origin     []float32
	weight     float32 // of the terms in q·y and c·y
}

func openPQ(ctx context.Context, segment *Segment, storage *file.Reader) (quantizer, error) {
	var settings struct {
		Position   int  `json:"codebook_position"`
		Bits       int  `json:"nbits"`
		SubVectors int  `json:"num_sub_vectors"`
		Transposed bool `json:"transposed"`
	}
	if err := storageMetadata(storage, &settings); err != nil {
		return nil, err
	}
	if settings.Bits != 8 || settings.Position == 0 {
		return nil, errs.New(errs.Unsupported, "PQ of %d bits, or with its codebook in the schema", settings.Bits)
	}
	if settings.SubVectors <= 0 || segment.dim%settings.SubVectors != 0 {
		return nil, errs.New(errs.Corrupt, "%d sub-vectors do not divide %d dimensions", settings.SubVectors, segment.dim)
	}
	var tensor indexpb.Tensor
	if err := readMessage(ctx, storage, settings.Position, &tensor); err != nil {
		return nil, err
	}
	codebook, err := tensorValues(&tensor, codewords, segment.dim)
	if err != nil {
		return nil, err
	}
	p := newPQ(segment.metric, settings.SubVectors, codebook, segment.centroids)
	p.transposed = settings.Transposed
	p.column, err = storage.Column("__pq_code")
	return p, err
}

// newPQ takes a codebook ordered by sub-vector, then codeword, then element.
func newPQ(metric Metric, subVectors int, codebook, centroids []float32) *pq {
	dim := len(codebook) / codewords
	p := &pq{
		metric:     metric,
		subVectors: subVectors,
		elements:   make([]simd.Table, dim),
		squares:    make([]simd.Table, subVectors),
		origin:     make([]float32, dim),
		weight:     1,
	}
	if metric == L2 {
		p.weight = 2
	}
	width := dim / subVectors
	for i := range subVectors * codewords {
		sub, code, word := i/codewords, i%codewords, codebook[i*width:][:width]
		for j, value := range word {
			p.elements[sub*width+j][code] = value
		}
		if metric != Dot {
			p.squares[sub][code] = simd.Dot(word, word) * p.weight / 2
		}
	}
	if metric != Dot {
		for i, value := range centroids {
			p.origin[i%dim] += value / float32(len(centroids)/dim)
		}
	}
	return p
}

func (p *pq) exact() bool { return false }

func (p *pq) bytes(n int) (own, partition int64) {
	return int64(len(p.elements)+p.subVectors) * tableBytes, int64(p.subVectors) * (int64(n) + tableBytes)
}

func (p *pq) load(ctx context.Context, rows file.Range, centroid []float32) (codes, error) {
	stored, err := readLists[uint8](ctx, p.column, rows, p.subVectors)
	if err != nil {
		return nil, err
	}
	// The padding lets the last block of the last sub-vector be read whole.
	columns := make([]byte, len(stored)+simd.BlockRows)
	if p.transposed {
		copy(columns, stored)
	} else {
		n := len(stored) / p.subVectors
		for i, code := range stored {
			columns[i%p.subVectors*n+i/p.subVectors] = code
		}
	}
	return p.newCodes(columns, centroid), nil
}

func (p *pq) newCodes(columns []byte, centroid []float32) *pqCodes {
	if p.metric == Dot {
		return &pqCodes{columns, p.squares}
	}
	terms := make([]simd.Table, p.subVectors)
	p.products(terms, slices.Clone(centroid), p.weight)
	simd.AddTables(terms, terms, p.squares, make([]float32, p.subVectors))
	return &pqCodes{columns, terms}
}

func (p *pq) prepare(s *scratch) {
	s.pq.resize(p.subVectors)
	s.pq.point = append(s.pq.point[:0], s.query.values...)
	p.products(s.pq.queryTerms, s.pq.point, -p.weight)
}

// products tables weight*(point-origin)·y for each sub-vector. It overwrites point.
func (p *pq) products(out []simd.Table, point []float32, weight float32) {
	for j, o := range p.origin {
		point[j] = weight * (point[j] - o)
	}
	width := len(point) / p.subVectors
	for sub := range out {
		simd.DotTable(&out[sub], point[sub*width:][:width], p.elements[sub*width:])
	}
}
