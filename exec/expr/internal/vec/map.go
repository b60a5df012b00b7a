package vec

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// ErrNull, returned for a row, makes its result NULL.
var ErrNull = errors.New("null result")

// AnyNull marks which of n rows are NULL in any argument. The result may be nil
// or shared with an argument.
func AnyNull(n int, args ...*Vec) []bool {
	var nulls []bool
	for _, arg := range args {
		switch {
		case arg.Nulls == nil || arg.Const && !arg.Nulls[0]:
		case arg.Const:
			return slices.Repeat(arg.Nulls, n)
		case nulls == nil:
			nulls = arg.Nulls
		default:
			nulls = slices.Clone(nulls)
			for i, null := range arg.Nulls {
				nulls[i] = nulls[i] || null
			}
		}
	}
	return nulls
}

// Generate calls f for each of n rows that is not marked in nulls.
func Generate[R any](t arrow.DataType, n int, nulls []bool, f func(row int) (R, error)) (*Vec, error) {
	out := make([]R, n)
	shared := true
	for i := range out {
		if nulls != nil && nulls[i] {
			continue
		}
		var err error
		if out[i], err = f(i); err == nil {
			continue
		}
		if err != ErrNull {
			return nil, err
		}
		if shared {
			nulls, shared = append(make([]bool, 0, n), nulls...)[:n], false
		}
		nulls[i] = true
	}
	return New(t, out, nulls), nil
}

// Map calls f for each non-NULL row that v holds.
func Map[A, R any](t arrow.DataType, v *Vec, f func(A) (R, error)) (*Vec, error) {
	in := Of[A](v)
	return Generate(t, len(in), v.Nulls, func(i int) (R, error) { return f(in[i]) })
}

// Number is a Go type that converts to the others.
type Number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Convert applies Go's conversion to each value.
func Convert[R, A Number](in []A) []R {
	out := make([]R, len(in))
	for i, x := range in {
		out[i] = R(x)
	}
	return out
}

func each[A, R any](in []A, f func(A) R) []R {
	out := make([]R, len(in))
	for i, x := range in {
		out[i] = f(x)
	}
	return out
}
