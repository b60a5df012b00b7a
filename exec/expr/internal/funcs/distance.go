package funcs

import (
	"cmp"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec/expr/internal/types"
	"github.com/javelin/javelin/exec/expr/internal/vec"
	"github.com/javelin/javelin/internal/simd"
)

// products are the sums from which every measure of two vectors is made.
type products[T any] struct{ dot, squaredDistance func(a, b []T) T }

func init() {
	floats, doubles := measures(products[float32]{simd.Dot, simd.L2}), measures(products[float64]{dot64, squaredDistance64})
	for names := range floats {
		rule(names, 2, 2, func(args []Arg) (*Bound, error) {
			t, err := commonList(args)
			if t == nil {
				return nil, err
			}
			switch elem := types.Elem(t); {
			case elem.ID() == arrow.FLOAT32:
				return bound(types.Float, floats[names], t, t)
			case elem.ID() == arrow.NULL || types.IsNumeric(elem):
				return bound(double, doubles[names], repeat(arrow.ListOf(double), 2)...)
			}
			return nil, nil
		})
	}
}

func measures[T float32 | float64](p products[T]) map[string]Kernel {
	sqrt := func(x T) T { return T(math.Sqrt(float64(x))) }
	cosine := func(a, b []T) T {
		norms := math.Sqrt(float64(p.dot(a, a)) * float64(p.dot(b, b)))
		return max(-1, min(T(float64(p.dot(a, b))/norms), 1)) // NaN for a zero vector
	}
	return map[string]Kernel{
		"<-> list_distance array_distance":                                          measure(func(a, b []T) T { return sqrt(p.squaredDistance(a, b)) }),
		"<=> list_cosine_distance array_cosine_distance":                            measure(func(a, b []T) T { return 1 - cosine(a, b) }),
		"list_cosine_similarity array_cosine_similarity":                            measure(cosine),
		"list_inner_product array_inner_product list_dot_product array_dot_product": measure(p.dot),
		"<#> list_negative_inner_product array_negative_inner_product list_negative_dot_product array_negative_dot_product": measure(
			func(a, b []T) T { return -p.dot(a, b) }),
	}
}

func measure[T any](f func(a, b []T) T) Kernel {
	return func(c *Call) (*vec.Vec, error) {
		vector := func(arg, row int) ([]T, error) {
			span, child := c.span(arg, row), c.Args[arg].Kids[0]
			if child.Nulls != nil && slices.Contains(child.Nulls[span.Start:span.End], true) {
				return nil, invalid("a vector cannot hold NULL")
			}
			return vec.Of[T](child)[span.Start:span.End], nil
		}
		return rows(c, func(i int) (none T, _ error) {
			a, errA := vector(0, i)
			b, errB := vector(1, i)
			if err := cmp.Or(errA, errB); err != nil {
				return none, err
			}
			if len(a) != len(b) {
				return none, invalid("the vectors have different lengths: %d and %d", len(a), len(b))
			}
			return f(a, b), nil
		})
	}
}

func dot64(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

func squaredDistance64(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += (x - b[i]) * (x - b[i])
	}
	return sum
}
