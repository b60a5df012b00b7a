package funcs

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/exec/expr/internal/calendar"
	"github.com/javelin/javelin/exec/expr/internal/types"
	"github.com/javelin/javelin/exec/expr/internal/vec"
	"github.com/javelin/javelin/lanceio/errs"
)

func init() {
	for _, t := range append(slices.Clone(moments), types.TimestampNs) {
		def("strftime", text, strftime, t, text)
		def("strftime", text, swapped(strftime), text, t)
	}
	for name, try := range map[string]bool{"strptime": false, "try_strptime": true} {
		rule(name, 2, 2, func(args []Arg) (*Bound, error) {
			if !takes(args, text, text) {
				return nil, nil
			}
			result := timestamp
			if format, known := args[1].constText(); known {
				layout, err := readableLayout(format)
				if err != nil {
					return nil, err
				} else if layout.Uses("zZ") {
					result = zoned
				}
			}
			return bound(result, strptime(try), text, text)
		})
	}
}

func strftime(c *Call) (*vec.Vec, error) {
	layoutOf, t, zone := memo(calendar.ParseLayout), c.Args[0].Type, c.zoneOf(0)
	return texts(c, func(i int) (string, error) {
		layout, errLayout := layoutOf(c.text(1, i))
		ticks, err := c.micros(0, i)
		moment := time.UnixMicro(ticks)
		if types.Same(t, types.TimestampNs) {
			moment = time.Unix(0, ticks)
		}
		return layout.Format(moment.In(zone), types.IsZoned(t)), cmp.Or(errLayout, err)
	})
}

func readableLayout(format string) (calendar.Layout, error) {
	layout, err := calendar.ParseLayout(format)
	if layout.Uses("GUVW") {
		return nil, errs.New(errs.Unsupported, "strptime does not read week numbers, as in '%.100s'", format)
	}
	return layout, err
}

func strptime(try bool) Kernel {
	return func(c *Call) (*vec.Vec, error) {
		layoutOf := memo(readableLayout)
		return rows(c, func(i int) (int64, error) {
			layout, err := layoutOf(c.text(1, i))
			if err != nil {
				return 0, err
			}
			if stamp, ok := layout.Parse(c.text(0, i)); ok {
				return calendar.Instant(stamp.Days*calendar.Day+stamp.Nanos/1e3, cmp.Or(stamp.Zone, time.UTC)), nil
			} else if try {
				return 0, vec.ErrNull
			}
			return 0, invalid("'%.100s' does not match the time format '%.100s'", c.text(0, i), c.text(1, i))
		})
	}
}
