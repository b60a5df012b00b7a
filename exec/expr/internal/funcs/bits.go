package funcs

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/javelin/javelin/exec/expr/internal/types"
	"github.com/javelin/javelin/exec/expr/internal/vec"
	"github.com/javelin/javelin/exec/expr/internal/wide"
)

func init() {
	for _, t := range types.Integers {
		for name, f := range map[string]func(x, y uint64) uint64{
			"&":   func(x, y uint64) uint64 { return x & y },
			"|":   func(x, y uint64) uint64 { return x | y },
			"xor": func(x, y uint64) uint64 { return x ^ y },
		} {
			if vec.KindOf(t) == vec.Int {
				def(name, t, map2(func(x, y int64) int64 { return int64(f(uint64(x), uint64(y))) }), t, t)
				continue
			}
			def(name, t, map2(func(x, y wide.Int) wide.Int {
				return decimal128.New(int64(f(uint64(x.HighBits()), uint64(y.HighBits()))), f(x.LowBits(), y.LowBits()))
			}), t, t)
		}
		if vec.KindOf(t) == vec.Int {
			defineShifts(t)
		}
	}
	def("~", types.UBigInt, map1(func(x wide.Int) wide.Int { return decimal128.FromU64(^x.LowBits()) }), types.UBigInt)
	def(">>", types.UBigInt, map2(func(x, by wide.Int) wide.Int {
		return decimal128.FromU64(x.LowBits() >> by.LowBits())
	}), types.UBigInt, types.UBigInt)
}

func defineShifts(t arrow.DataType) {
	lo, hi := types.Range(t)
	width := int64(t.(arrow.FixedWidthDataType).BitWidth())
	def("~", t, map1(func(x int64) int64 { return x ^ (lo | hi) }), t)
	def("bit_count", types.TinyInt, map1(func(x int64) int64 { return int64(bits.OnesCount64(uint64(x) << (64 - width))) }), t)
	def(">>", t, map2(func(x, by int64) int64 {
		if by < 0 || by >= width {
			return 0
		}
		return x >> by
	}), t, t)
	def("<<", t, try2(func(x, by int64) (int64, error) {
		if x < 0 || by < 0 || x > hi>>by {
			return 0, invalid("overflow: %d << %d is out of range for %s", x, by, types.Name(t))
		}
		return x << by, nil
	}), t, t)
}
