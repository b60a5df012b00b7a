// Package vector searches and builds Lance's IVF indexes, and measures exact distances on
// the same scale.
package vector

import (
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/internal/simd"
	"github.com/javelin/javelin/lanceio/errs"
)

// Metric is a measure of distance. Under each, lower is nearer.
type Metric uint8

// The numbers are Lance's.
const (
	L2      Metric = iota // squared Euclidean distance
	Cosine                // 1 - cosine
	Dot                   // 1 - inner product
	Hamming               // differing bits
)

var metricNames = []string{"l2", "cosine", "dot", "hamming"}

func (m Metric) String() string { return metricNames[m] }

// ParseMetric reads a metric's name, in any case.
func ParseMetric(name string) (Metric, error) {
	lower := strings.ToLower(name)
	if lower == "euclidean" {
		return L2, nil
	}
	if i := slices.Index(metricNames, lower); i >= 0 {
		return Metric(i), nil
	}
	return 0, errs.New(errs.Invalid, "unknown metric %.40q; use 'l2', 'cosine', 'dot' or 'hamming'", name)
}

// A Query is a vector made ready for one metric.
type Query struct {
	metric Metric
	values []float32 // of length 1 under cosine
	parts  []Query   // in place of values, on a column of several vectors a row
}

// Parts returns the single vectors of a MultiQuery.
func (q Query) Parts() []Query { return q.parts }

func newQuery(metric Metric, values []float32) (Query, error) {
	var square float64
	for i, value := range values {
		x := float64(value)
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return Query{}, errs.New(errs.Invalid, "element %d of the query vector is %v; every element must be a finite float32", i+1, x)
		}
		square += x * x
	}
	if metric != Cosine {
		return Query{metric: metric, values: values}, nil
	}
	if square == 0 {
		return Query{}, errs.New(errs.Invalid, "the query vector is all zeros, which has no cosine distance; use another vector or metric")
	}
	unit, length := make([]float32, len(values)), math.Sqrt(square)
	for i, value := range values {
		unit[i] = float32(float64(value) / length)
	}
	return Query{metric: metric, values: unit}, nil
}

// runRows is how many rows are measured at a time, into an array on the stack.
const runRows = 128

// distances sets out[i] to the exact distance of the ith vector in rows. It is
// NaN for a vector that has none.
func (q Query) distances(out, rows []float32) {
	switch q.metric {
	case Hamming:
		simd.HammingRows(out, wordsOf(q.values), wordsOf(rows))
	case L2:
		simd.L2Rows(out, q.values, rows)
	case Dot:
		simd.DotRows(out, q.values, rows)
		for i, product := range out {
			out[i] = 1 - product
		}
	case Cosine:
		var squares [runRows]float32
		for run := range slices.Chunk(out, runRows) {
			simd.DotRows(run, q.values, rows)
			simd.SquareRows(squares[:len(run)], len(q.values), rows)
			for i, product := range run {
				run[i] = cosineDistance(product, squares[i])
			}
			rows = rows[len(run)*len(q.values):]
		}
	}
}

func cosineDistance(product, square float32) float32 {
	if square == 0 {
		return noDistance
	}
	return min(max(1-product/float32(math.Sqrt(float64(square))), 0), 2)
}

func wordsOf(values []float32) []uint64 { return arrow.GetData[uint64](arrow.GetBytes(values)) }

// normalise gives a vector unit length under cosine. It reports whether the vector has finite distances.
func normalise(metric Metric, vector []float32) bool {
	square := simd.Dot(vector, vector)
	if !(square <= math.MaxFloat32) || metric == Cosine && square == 0 {
		return false
	}
	if metric == Cosine {
		scale(vector, float32(1/math.Sqrt(float64(square))))
	}
	return true
}

// onScale turns a squared distance between stored vectors into the metric's distance.
func (m Metric) onScale(square float32) float32 {
	if m == Cosine {
		return square / 2
	}
	return square
}
