// Package vector searches Lance's IVF indexes, and measures exact distances on
// the same scale.
package vector

import (
	"math"
	"slices"
	"strings"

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
	return 0, errs.New(errs.Invalid, "unknown metric %.40q; use 'l2', 'cosine' or 'dot'", name)
}

// A Query is a vector made ready for one metric.
type Query struct {
	metric Metric
	values []float32 // of length 1 under cosine
}

// NewQuery refuses a vector from which no distance can be measured. It may keep values.
func NewQuery(metric Metric, values []float32) (Query, error) {
	if metric == Hamming {
		return Query{}, errs.New(errs.Unsupported, "the hamming metric is not supported; use 'l2', 'cosine' or 'dot'")
	}
	var square float64
	for i, value := range values {
		x := float64(value)
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return Query{}, errs.New(errs.Invalid, "element %d of the query vector is %v; every element must be a finite float32", i+1, x)
		}
		square += x * x
	}
	if metric != Cosine {
		return Query{metric, values}, nil
	}
	if square == 0 {
		return Query{}, errs.New(errs.Invalid, "the query vector is all zeros, which has no cosine distance; use another vector or metric")
	}
	unit, length := make([]float32, len(values)), math.Sqrt(square)
	for i, value := range values {
		unit[i] = float32(float64(value) / length)
	}
	return Query{metric, unit}, nil
}

// runRows is how many rows are measured at a time, into an array on the stack.
const runRows = 128

// Distances sets out[i] to the exact distance of the ith vector in rows. It is
// NaN for a vector that has none.
func (q Query) Distances(out, rows []float32) {
	switch q.metric {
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
		return float32(math.NaN())
	}
	return min(max(1-product/float32(math.Sqrt(float64(square))), 0), 2)
}
