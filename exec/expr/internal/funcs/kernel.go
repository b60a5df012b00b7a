package funcs

import (
	"github.com/javelin/javelin/exec/expr/internal/types"
	"github.com/javelin/javelin/exec/expr/internal/vec"
)

// The adapters here turn a function of one row into a kernel that yields NULL
// wherever an argument is NULL. The try forms can fail, or return vec.ErrNull.

func rows[R any](c *Call, f func(row int) (R, error)) (*vec.Vec, error) {
	return rowsBut(c, c.nulls(), f)
}

// rowsBut is rows for a function that picks its own NULL rows.
func rowsBut[R any](c *Call, nulls []bool, f func(row int) (R, error)) (*vec.Vec, error) {
	if c.Stop == nil {
		return vec.Generate(c.Result, c.N, nulls, f)
	}
	return vec.Generate(c.Result, c.N, nulls, func(i int) (none R, _ error) {
		if err := c.Stop.Err(); err != nil {
			return none, err
		}
		return f(i)
	})
}

func (c *Call) nulls() []bool { return vec.AnyNull(c.N, c.Args...) }

func (c *Call) text(arg, row int) string { return vec.At[string](c.Args[arg], row) }

func (c *Call) int(arg, row int) int64 { return vec.At[int64](c.Args[arg], row) }

func map1[A, R any](f func(A) R) Kernel {
	return func(c *Call) (*vec.Vec, error) {
		in, out, nulls := vec.Of[A](c.Args[0].Flat(c.N)), make([]R, c.N), c.nulls()
		for i, x := range in {
			if nulls == nil || !nulls[i] {
				out[i] = f(x)
			}
		}
		return vec.New(c.Result, out, nulls), nil
	}
}

func try1[A, R any](f func(A) (R, error)) Kernel {
	return func(c *Call) (*vec.Vec, error) { return vec.Map(c.Result, c.Args[0].Flat(c.N), f) }
}

func map2[A, B, R any](f func(A, B) R) Kernel {
	return func(c *Call) (*vec.Vec, error) {
		a, b, maskA, maskB := vec.Of[A](c.Args[0]), vec.Of[B](c.Args[1]), c.Args[0].Mask(), c.Args[1].Mask()
		if c.Stop != nil {
			return rows(c, func(i int) (R, error) { return f(a[i&maskA], b[i&maskB]), nil })
		}
		out, nulls := make([]R, c.N), c.nulls()
		for i := range out {
			if nulls == nil || !nulls[i] {
				out[i] = f(a[i&maskA], b[i&maskB])
			}
		}
		return vec.New(c.Result, out, nulls), nil
	}
}

func try2[A, B, R any](f func(A, B) (R, error)) Kernel {
	return func(c *Call) (*vec.Vec, error) {
		a, b, maskA, maskB := vec.Of[A](c.Args[0]), vec.Of[B](c.Args[1]), c.Args[0].Mask(), c.Args[1].Mask()
		return rows(c, func(i int) (R, error) { return f(a[i&maskA], b[i&maskB]) })
	}
}

func identity(c *Call) (*vec.Vec, error) { return c.Args[0].Retype(c.Result), nil }

// swapped runs a kernel of two arguments on them in the other order.
func swapped(run Kernel) Kernel {
	return func(c *Call) (*vec.Vec, error) {
		turned := *c
		turned.Args = []*vec.Vec{c.Args[1], c.Args[0]}
		return run(&turned)
	}
}

// memo remembers the last answer of f, for arguments such as patterns that
// are costly to prepare and seldom change from row to row.
func memo[K comparable, V any](f func(K) (V, error)) func(K) (V, error) {
	var key K
	var value V
	var err error
	known := false
	return func(k K) (V, error) {
		if !known || k != key {
			key, known = k, true
			value, err = f(k)
		}
		return value, err
	}
}

// texts is rows for text that may be longer than the arguments.
func texts(c *Call, f func(row int) (string, error)) (*vec.Vec, error) {
	total := 0
	return rows(c, func(i int) (string, error) {
		s, err := f(i)
		if total += len(s); total > vec.MaxBytes {
			return "", vec.ErrTooLarge
		}
		return s, err
	})
}

// lists builds a list for each row that is not marked in nulls, from the
// elements that f appends.
func lists[E any](c *Call, nulls []bool, f func(row int, elements []E) ([]E, error)) (*vec.Vec, error) {
	var elements []E
	out, err := rowsBut(c, nulls, func(i int) (vec.Span, error) {
		longer, err := f(i, elements)
		if err != nil {
			return vec.Span{}, err
		}
		if len(longer) > vec.MaxElements {
			return vec.Span{}, vec.ErrTooLarge
		}
		span := vec.Span{Start: int32(len(elements)), End: int32(len(longer))}
		elements = longer
		return span, nil
	})
	if err != nil {
		return nil, err
	}
	out.Kids = []*vec.Vec{vec.New(types.Elem(c.Result), elements, nil)}
	return out, nil
}

// picks is lists for elements that are rows of source, or -1 for NULL.
func picks(c *Call, nulls []bool, source *vec.Vec, f func(row int, picked []int32) ([]int32, error)) (*vec.Vec, error) {
	out, err := lists(c, nulls, f)
	if err == nil {
		out.Kids[0] = source.Take(vec.Of[int32](out.Kids[0]))
	}
	return out, err
}

func (c *Call) float(arg, row int) float64 { return vec.At[float64](c.Args[arg], row) }

func (c *Call) span(arg, row int) vec.Span { return vec.At[vec.Span](c.Args[arg], row) }

// optional returns an argument that the call may have left out.
func optional[T any](c *Call, arg, row int, otherwise T) T {
	if arg >= len(c.Args) {
		return otherwise
	}
	return vec.At[T](c.Args[arg], row)
}
