package funcs

import "github.com/javelin/javelin/exec/expr/internal/vec"

// The adapters here turn a function of one row into a kernel that yields NULL
// wherever an argument is NULL. The try forms can fail, or return vec.ErrNull.

func rows[R any](c *Call, f func(row int) (R, error)) (*vec.Vec, error) {
	return vec.Generate(c.Result, c.N, c.nulls(), f)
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

func alwaysNull(c *Call) (*vec.Vec, error) { return vec.AllNull(c.Result, 1).AsConst(), nil }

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
