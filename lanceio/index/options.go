package index

import (
	"slices"
	"strings"

	"github.com/javelin/javelin/lanceio/errs"
)

// Options reads the named settings of a new index. A value is a bool, an int64,
// a float64, a string or a []any. The first fault is kept for Check.
type Options struct {
	values map[string]any
	known  []string
	err    error
}

// NewOptions takes values by lower-case name.
func NewOptions(values map[string]any) *Options { return &Options{values: values} }

// Value returns the value given under the first of the names that has one, or nil.
func (o *Options) Value(names ...string) any {
	o.known = append(o.known, names...)
	for _, name := range names {
		if value, ok := o.values[name]; ok {
			return value
		}
	}
	return nil
}

func option[T any](o *Options, want string, otherwise T, names []string) T {
	given := o.Value(names...)
	if given == nil {
		return otherwise
	}
	value, ok := given.(T)
	if !ok {
		o.Fail("option %s must be %s, not %v", names[0], want, given)
		return otherwise
	}
	return value
}

// Int returns a whole number from low to high, or otherwise if none is given.
func (o *Options) Int(name string, otherwise, low, high int) int {
	value := option(o, "a whole number", int64(otherwise), []string{name})
	if _, given := o.values[name]; given && (value < int64(low) || value > int64(high)) {
		o.Fail("option %s is %d; it must be from %d to %d", name, value, low, high)
		return otherwise
	}
	return int(value)
}

// Bool returns a flag.
func (o *Options) Bool(name string, otherwise bool) bool {
	return option(o, "true or false", otherwise, []string{name})
}

// Text returns a string, which may be given under other names too.
func (o *Options) Text(name, otherwise string, aliases ...string) string {
	return option(o, "a string", otherwise, append([]string{name}, aliases...))
}

// Fail records a fault in the options.
func (o *Options) Fail(format string, args ...any) {
	if o.err == nil {
		o.err = errs.New(errs.Invalid, format, args...)
	}
}

// Check returns the first fault, or an error for an option that nobody asked for.
func (o *Options) Check(indexType string) error {
	for name := range o.values {
		if !slices.Contains(o.known, name) {
			o.Fail("%s has no option %.100q here; it takes %s", indexType, name, strings.Join(o.known, ", "))
		}
	}
	return o.err
}
