package agg

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/internal/spill"
)

const (
	daysPerMonth = 30
	microsPerDay = 24 * 3600 * 1_000_000
)

func isTemporal(t arrow.DataType) bool { return !isNumber(t) && interpolated(t) != nil }

// averageInstant serves times and timestamps.
func averageInstant(c Call) accumulator {
	f := exactSum(c)
	f.finish = finishWith(c.Type, func(s wideSum) (int64, bool) {
		if s.n == 0 {
			return 0, false
		}
		mean, rest := new(big.Int).QuoRem(s.value.BigInt(), big.NewInt(s.n), new(big.Int))
		if rest.Int64() > s.n/2 {
			return mean.Int64() + 1, true
		}
		return mean.Int64(), true
	})
	return f
}

// intervalSum carries whole days out of micros, so that it cannot overflow.
type intervalSum struct{ months, days, microDays, micros, n int64 }

func averageInterval(c Call) accumulator {
	return &fold[intervalSum]{
		lift: func(args []arrow.Array) func(int) intervalSum {
			values := spill.Values[arrow.MonthDayNanoInterval](args[0])
			return func(row int) intervalSum {
				v := values[row]
				return intervalSum{months: int64(v.Months), days: int64(v.Days), micros: v.Nanoseconds / 1000, n: 1}
			}
		},
		combine: func(a, b intervalSum) intervalSum {
			micros := a.micros + b.micros
			return intervalSum{a.months + b.months, a.days + b.days, a.microDays + b.microDays + micros/microsPerDay, micros % microsPerDay, a.n + b.n}
		},
		finish: finishWith(c.Type, func(s intervalSum) (mean arrow.MonthDayNanoInterval, _ bool) {
			if s.n == 0 {
				return mean, false
			}
			// What a unit cannot divide goes to the next smaller one.
			spare := s.months % s.n * daysPerMonth
			mean.Months, mean.Days = int32(s.months/s.n), int32(s.days/s.n+spare/s.n)
			micros := big.NewInt(s.microDays + s.days%s.n + spare%s.n)
			micros.Mul(micros, big.NewInt(microsPerDay)).Add(micros, big.NewInt(s.micros))
			mean.Nanoseconds = 1000 * micros.Quo(micros, big.NewInt(s.n)).Int64()
			return mean, true
		}),
	}
}

// mixIntervals returns the interval a part d of the way from a to b.
func mixIntervals(a, b arrow.MonthDayNanoInterval, d float64) arrow.MonthDayNanoInterval {
	micros := func(v arrow.MonthDayNanoInterval) float64 {
		return (float64(v.Months)*daysPerMonth+float64(v.Days))*microsPerDay + float64(v.Nanoseconds/1000)
	}
	mixed := math.Round(micros(a)*(1-d) + micros(b)*d)
	return arrow.MonthDayNanoInterval{Days: int32(mixed / microsPerDay), Nanoseconds: 1000 * int64(math.Mod(mixed, microsPerDay))}
}
