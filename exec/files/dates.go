package files

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// orders is a set of ways to order the day, month and year.
type orders uint8

const (
	dayFirst orders = 1 << iota
	monthFirst
	yearFirst
	anyOrder = dayFirst | monthFirst | yearFirst
)

// stamp is a date, and perhaps a time, as written.
type stamp struct {
	parts [3]int
	// fixed is the order of parts if the spelling leaves no doubt of it.
	fixed orders
	// shortYear says that the year has two digits.
	shortYear bool
	clock     time.Duration
	hasClock  bool
	zone      *time.Location
}

type dateScanner struct{ rest string }

func (s *dateScanner) accept(prefix string) bool {
	found := len(s.rest) >= len(prefix) && strings.EqualFold(s.rest[:len(prefix)], prefix)
	if found {
		s.rest = s.rest[len(prefix):]
	}
	return found
}

func (s *dateScanner) number(limit int) (n, digits int) {
	for ; digits < min(limit, len(s.rest)) && isDigit(s.rest[digits]); digits++ {
		n = 10*n + int(s.rest[digits]-'0')
	}
	s.rest = s.rest[digits:]
	return n, digits
}

func (s *dateScanner) month() int {
	for m := time.January; m <= time.December; m++ {
		if s.accept(m.String()) || m == time.September && s.accept("Sept") || s.accept(m.String()[:3]) {
			return int(m)
		}
	}
	return 0
}

func (s *dateScanner) weekday() {
	for d := time.Sunday; d <= time.Saturday && !isDigit(s.rest[0]); d++ {
		if s.accept(d.String()) || s.accept(d.String()[:3]) {
			s.rest = strings.TrimLeft(s.rest, ", ")
			return
		}
	}
}

func (s *dateScanner) date(st *stamp) bool {
	var digits [3]int
	var separators [3]string
	named := -1
	for i := range st.parts {
		if i > 0 {
			rest := strings.TrimLeft(s.rest, "-/., ")
			if separators[i], s.rest = s.rest[:len(s.rest)-len(rest)], rest; separators[i] == "" {
				return false
			}
		}
		if st.parts[i], digits[i] = s.number(4); digits[i] > 0 {
			_ = named == 0 && (s.accept("st") || s.accept("nd") || s.accept("rd") || s.accept("th"))
		} else if st.parts[i] = s.month(); st.parts[i] > 0 && named < 0 && i < 2 {
			named = i
		} else {
			return false
		}
	}
	st.shortYear = digits[0] != 4 && digits[2] != 4
	switch separator := separators[1]; {
	case named < 0 && (separator != separators[2] || separator != "-" && separator != "/" && separator != "."):
		return false
	case digits[0] == 3 || digits[1] > 2 || digits[2] == 3 || st.shortYear && digits[2] != 2:
		return false
	case st.shortYear && named < 0 && separator != "/":
		return false // more likely a version or a code
	case digits[0] == 4:
		st.fixed = yearFirst
	case named == 0:
		st.fixed = monthFirst
	case named == 1:
		st.fixed = dayFirst
	}
	return true
}

// timeOfDay reads H:MM[:SS[.fraction]][ AM|PM].
func (s *dateScanner) timeOfDay() (time.Duration, bool) {
	hours, hourDigits := s.number(2)
	if hourDigits == 0 || !s.accept(":") {
		return 0, false
	}
	minutes, digits := s.number(2)
	var seconds, nanos int
	if digits == 2 && s.accept(":") {
		if seconds, digits = s.number(2); s.accept(".") || s.accept(",") {
			fraction, places := s.number(9)
			nanos = fraction * int(math.Pow10(9-places))
		}
	}
	s.rest = strings.TrimLeft(s.rest, " \u202f")
	if pm := s.accept("PM"); pm || s.accept("AM") {
		if hours < 1 || hours > 12 {
			return 0, false
		}
		if hours %= 12; pm {
			hours += 12
		}
	}
	return time.Duration((hours*60+minutes)*60+seconds)*time.Second + time.Duration(nanos), digits == 2 && hours < 24 && minutes < 60 && seconds < 60
}

func (s *dateScanner) zone() *time.Location {
	s.rest = strings.TrimLeft(s.rest, " ")
	utc, sign := s.accept("Z") || s.accept("UTC") || s.accept("GMT"), 1
	switch {
	case s.accept("-"):
		sign = -1
	case s.accept("+"):
	case utc:
		return time.UTC
	default:
		return nil
	}
	hours, digits := s.number(2)
	s.accept(":")
	minutes, _ := s.number(2)
	if digits == 0 || hours > 23 || minutes > 59 {
		s.rest = "?"
	}
	return time.FixedZone("", sign*(hours*3600+minutes*60))
}

func parseStamp(text string) (st stamp, ok bool) {
	const shortest, longest = 6, 64
	if len(text) < shortest || len(text) > longest {
		return st, false
	}
	s := dateScanner{text}
	if s.weekday(); !s.date(&st) {
		return st, false
	}
	if s.rest == "" {
		return st, true
	}
	if st.hasClock = s.accept("T") || s.accept(", ") || s.accept(" "); !st.hasClock {
		return st, false
	}
	st.clock, ok = s.timeOfDay()
	st.zone = s.zone()
	return st, ok && s.rest == ""
}

func parseTimeOfDay(text string) (time.Duration, bool) {
	s := dateScanner{text}
	clock, ok := s.timeOfDay()
	return clock, ok && s.rest == ""
}

// day returns midnight UTC of the date, if it exists in that order.
func (st stamp) day(order orders) (time.Time, bool) {
	if st.fixed != 0 {
		order = st.fixed
	}
	year, month, day := st.parts[0], st.parts[1], st.parts[2]
	switch order {
	case dayFirst:
		year, day = day, year
	case monthFirst:
		year, month, day = day, year, month
	default:
		if !st.shortYear && st.fixed == 0 {
			return time.Time{}, false
		}
	}
	const pivot = 69 // as in POSIX
	if st.shortYear {
		if year += 1900; year < 1900+pivot {
			year += 100
		}
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t, t.Day() == day && int(t.Month()) == month
}

// readings returns the orders in which the date exists, and whether they give different days.
func (st stamp) readings() (valid orders, differ bool) {
	var last time.Time
	for order := dayFirst; order <= yearFirst; order <<= 1 {
		if day, ok := st.day(order); ok {
			if st.fixed != 0 {
				return anyOrder, false
			}
			differ = differ || valid != 0 && !day.Equal(last)
			valid, last = valid|order, day
		}
	}
	return valid, differ
}

// dateCounts are the ways to write a time as a number: the unit, and the units from zero to 1970.
var dateCounts = map[string]struct {
	unit   time.Duration
	offset float64
}{"epoch": {time.Second, 0}, "epoch_ms": {time.Millisecond, 0}, "excel": {24 * time.Hour, 25569}}

func countedTime(plain, way string) (time.Time, bool) {
	const microsInRange = 1 << 62
	count := dateCounts[way]
	n, err := strconv.ParseFloat(plain, 64)
	micros := math.Round((n - count.offset) * float64(count.unit.Microseconds()))
	t := time.UnixMicro(int64(micros)).UTC()
	if count.unit > time.Second {
		t = t.Round(time.Millisecond) // a fraction of a day is no finer
	}
	return t, err == nil && math.Abs(micros) < microsInRange
}
