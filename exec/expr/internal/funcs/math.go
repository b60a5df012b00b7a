package funcs

import (
	"math"

	"github.com/javelin/javelin/exec/expr/internal/types"
	"github.com/javelin/javelin/exec/expr/internal/vec"
	"github.com/javelin/javelin/exec/expr/internal/wide"
)

func init() {
	for names, f := range map[string]func(float64) float64{
		"acos": math.Acos, "acosh": math.Acosh, "asin": math.Asin, "asinh": math.Asinh, "atan": math.Atan, "atanh": math.Atanh,
		"cbrt": math.Cbrt, "cos": math.Cos, "cosh": math.Cosh, "exp": math.Exp, "gamma": math.Gamma, "ln": math.Log,
		"log10": math.Log10, "log2": math.Log2, "sin": math.Sin, "sinh": math.Sinh, "sqrt": math.Sqrt, "tan": math.Tan, "tanh": math.Tanh,
		"cot":     func(x float64) float64 { return 1 / math.Tan(x) },
		"degrees": func(x float64) float64 { return x * (180 / math.Pi) },
		"even":    func(x float64) float64 { return math.Copysign(2*math.Ceil(math.Abs(x)/2), x) },
		"lgamma":  func(x float64) float64 { y, _ := math.Lgamma(x); return y },
		"log":     math.Log10,
		"radians": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		def(names, double, map1(f), double)
	}
	for names, f := range map[string]func(x, y float64) float64{
		"atan2": math.Atan2, "pow power ** ^": math.Pow,
		"fdiv": func(x, y float64) float64 { return math.Floor(x / y) },
		"fmod": func(x, y float64) float64 { return x - y*math.Floor(x/y) },
		"log":  func(base, x float64) float64 { return math.Log10(x) / math.Log10(base) },
	} {
		def(names, double, map2(f), double, double)
	}
	for name, f := range map[string]func(float64) bool{
		"isnan": math.IsNaN, "signbit": math.Signbit,
		"isinf":    func(x float64) bool { return math.IsInf(x, 0) },
		"isfinite": func(x float64) bool { return math.Abs(x) <= math.MaxFloat64 },
	} {
		def(name, boolean, map1(f), double)
	}
	def("pi", double, func(*Call) (*vec.Vec, error) { return vec.One(double, math.Pi), nil })
	def("sign", types.TinyInt, map1(func(x float64) int64 { return int64(vec.Bit(x > 0) - vec.Bit(x < 0)) }), double)
	def("gcd greatest_common_divisor", bigint, try2(func(x, y int64) (int64, error) { return magnitude(gcd(x, y), true) }), bigint, bigint)
	def("lcm least_common_multiple", bigint, try2(func(x, y int64) (int64, error) {
		if x == 0 || y == 0 {
			return 0, nil
		}
		return magnitude(mulInt(x, y/gcd(x, y)))
	}), bigint, bigint)
	def("factorial !__postfix", types.HugeInt, try1(factorial), integer)
}

func gcd(x, y int64) int64 {
	for y != 0 {
		x, y = y, x%y
	}
	return x
}

func magnitude(x int64, fits bool) (int64, error) {
	if !fits || x == math.MinInt64 {
		return 0, invalid("overflow: the result is out of range for BIGINT")
	}
	return max(x, -x), nil
}

func factorial(n int64) (wide.Int, error) {
	product := wide.From(1)
	if n < 0 || n > 33 {
		return product, invalid("factorial takes a number from 0 to 33, not %d", n)
	}
	for ; n > 1; n-- {
		product = product.Mul(wide.From(n))
	}
	return product, nil
}
