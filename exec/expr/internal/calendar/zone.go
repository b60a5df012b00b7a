package calendar

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // the binary must not depend on the host's zone files

	"github.com/javelin/javelin/lanceio/errs"
)

var zones sync.Map // holds real zone names only, so it is bounded

// Zone finds a time zone by its IANA name.
func Zone(name string) (*time.Location, error) {
	key := strings.ToLower(name)
	if key == "utc" || key == "gmt" || key == "z" {
		return time.UTC, nil
	}
	if zone, ok := zones.Load(key); ok {
		return zone.(*time.Location), nil
	}
	if key != "" && key != "local" && !strings.Contains(key, ".") && !strings.Contains(key, "//") {
		for _, spelling := range []string{name, capitalize(key), strings.ToUpper(key)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				zones.Store(key, zone)
				return zone, nil
			}
		}
	}
	return nil, errs.New(errs.Invalid, "unknown time zone %q; use a name such as 'Europe/Paris'", name)
}

func capitalize(name string) string {
	out := []byte(name)
	for i, c := range out {
		if isLetter(c) && (i == 0 || !isLetter(out[i-1])) {
			out[i] = c &^ 0x20
		}
	}
	return string(out)
}

// Offset returns how far a zone's clocks are ahead of UTC at an instant.
func Offset(instant int64, zone *time.Location) int64 {
	if zone == time.UTC {
		return 0
	}
	_, seconds := time.UnixMicro(instant).In(zone).Zone()
	return int64(seconds) * Second
}

// Local returns what a zone's clocks show at an instant.
func Local(instant int64, zone *time.Location) int64 { return instant + Offset(instant, zone) }

// Instant is the inverse of Local. Of a time that the clocks show twice it
// picks the later, and a time that they skip is read with the earlier offset.
func Instant(local int64, zone *time.Location) int64 {
	if after := Offset(local+Day, zone); Offset(local-after, zone) == after {
		return local - after
	}
	return local - Offset(local-Day, zone)
}

// AddZoned moves an instant: by months and days on the zone's calendar, and by
// the rest in elapsed time. If any part goes back, the time is applied first.
func AddZoned(instant int64, by Interval, zone *time.Location) (int64, error) {
	steps := [...]Interval{{Months: by.Months}, {Days: by.Days}, {Micros: by.Micros}}
	if by.Months < 0 || by.Days < 0 || by.Micros < 0 {
		steps = [...]Interval{steps[2], steps[0], steps[1]}
	}
	for _, step := range steps {
		offset := Offset(instant, zone)
		local, err := Add(instant+offset, step)
		if err != nil {
			return 0, err
		}
		// Days, unlike months, stay on their side of an hour that the clocks repeat.
		if instant = local - offset; step.Months != 0 || step.Days != 0 && Offset(instant, zone) != offset {
			instant = Instant(local, zone)
		}
	}
	return instant, nil
}

// TruncateZoned returns the start, on a zone's clocks, of the unit in which an
// instant lies.
func TruncateZoned(instant int64, unit Part, zone *time.Location) int64 {
	offset := Offset(instant, zone)
	start := Truncate(instant+offset, unit)
	if zone == time.UTC || unit < Hours {
		return start - offset
	}
	return Instant(start, zone)
}
