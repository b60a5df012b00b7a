// Package wide is checked arithmetic on the 128-bit integers that hold
// decimals and UBIGINT values.
package wide

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Int is a signed 128-bit integer.
type Int = decimal128.Num

// From widens an int64.
func From(x int64) Int { return decimal128.New(x>>63, uint64(x)) }

// Pow10 returns 10^n for n from 0 to 38.
func Pow10(n int32) Int { return decimal128.GetScaleMultiplier(int(n)) }

// Int64 narrows x, and reports whether it fits.
func Int64(x Int) (int64, bool) {
	lo := int64(x.LowBits())
	return lo, x.HighBits() == lo>>63
}

// Fits reports whether x has at most that many digits.
func Fits(x Int, digits int32) bool {
	abs := x.Abs()
	return abs.HighBits() >= 0 && abs.Less(Pow10(digits))
}

// Add reports false on overflow.
func Add(a, b Int) (Int, bool) {
	sum := a.Add(b)
	return sum, (a.HighBits()^sum.HighBits())&(b.HighBits()^sum.HighBits()) >= 0
}

// Mul reports false on overflow.
func Mul(a, b Int) (Int, bool) {
	negative := a.HighBits()^b.HighBits() < 0
	a, b = a.Abs(), b.Abs()
	if b.HighBits() != 0 {
		a, b = b, a
	}
	hi, lo := bits.Mul64(a.LowBits(), b.LowBits())
	over, cross := bits.Mul64(uint64(a.HighBits()), b.LowBits())
	hi, carry := bits.Add64(hi, cross, 0)
	product := decimal128.New(int64(hi), lo)
	if negative {
		product = product.Negate()
	}
	return product, b.HighBits() == 0 && over|carry|hi>>63 == 0
}

// DivMod divides towards zero. b must not be zero.
func DivMod(a, b Int) (quotient, remainder Int) {
	x, smallA := Int64(a)
	y, smallB := Int64(b)
	if smallA && smallB && x != math.MinInt64 {
		return From(x / y), From(x % y)
	}
	q, r := new(big.Int).QuoRem(a.BigInt(), b.BigInt(), new(big.Int))
	return decimal128.FromBigInt(q), decimal128.FromBigInt(r)
}

// Shift multiplies x by 10^n, rounding halves away from zero if n is negative.
// It reports false on overflow.
func Shift(x Int, n int32) (Int, bool) {
	switch {
	case n == 0 || x == Int{}:
		return x, true
	case n > 38 || n < -38:
		return Int{}, n < 0
	case n > 0:
		return Mul(x, Pow10(n))
	}
	q, r := DivMod(x, Pow10(-n))
	if !r.Abs().Less(decimal128.GetHalfScaleMultiplier(int(-n))) {
		q = q.Add(From(int64(x.Sign())))
	}
	return q, true
}

// Float returns x / 10^scale.
func Float(x Int, scale int32) float64 {
	if small, ok := Int64(x); ok && (scale == 0 || -1<<53 <= small && small <= 1<<53) {
		return float64(small) / math.Pow10(int(scale))
	}
	if scale > 0 {
		whole, fraction := DivMod(x, Pow10(scale))
		return Float(whole, 0) + Float(fraction, 0)/math.Pow10(int(scale))
	}
	f, _ := new(big.Float).SetInt(x.BigInt()).Float64()
	return f
}

// FromFloat converts a whole number, and reports whether it fits.
func FromFloat(f float64) (Int, bool) {
	abs := math.Abs(f)
	if !(abs < 0x1p127) {
		return Int{}, false
	}
	x := decimal128.New(int64(abs/0x1p64), uint64(math.Mod(abs, 0x1p64)))
	if f < 0 {
		x = x.Negate()
	}
	return x, true
}

// Format prints x / 10^scale with every digit of the scale.
func Format(x Int, scale int32) string {
	var digits, sign string
	if small, ok := Int64(x.Abs()); ok {
		digits = strconv.FormatInt(small, 10)
	} else {
		digits = x.Abs().BigInt().String()
	}
	if x.Sign() < 0 {
		sign = "-"
	}
	if scale == 0 {
		return sign + digits
	}
	digits = strings.Repeat("0", max(0, int(scale)+1-len(digits))) + digits
	point := len(digits) - int(scale)
	return sign + digits[:point] + "." + digits[point:]
}

// Parse reads a decimal number, with or without an exponent, as a count of
// 10^-scale. Halves round away from zero.
func Parse(text string, scale int32) (Int, bool) {
	negative := strings.HasPrefix(text, "-")
	if negative || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	shift := int(scale)
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		exponent, err := strconv.ParseInt(text[e+1:], 10, 16)
		if err != nil {
			return Int{}, false
		}
		text, shift = text[:e], shift+int(exponent)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return Int{}, false
	}
	var x Int
	keep := len(whole) + shift
	for i := range min(keep, len(digits)) {
		if !Fits(x, 37) {
			return Int{}, false
		}
		x = x.Mul(From(10)).Add(From(int64(digits[i] - '0')))
	}
	if 0 <= keep && keep < len(digits) && digits[keep] >= '5' {
		x = x.Add(From(1))
	}
	if negative {
		x = x.Negate()
	}
	return Shift(x, int32(max(0, keep-len(digits))))
}
