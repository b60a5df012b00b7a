package funcs

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/javelin/javelin/exec/expr/internal/cast"
	"github.com/javelin/javelin/exec/expr/internal/types"
	"github.com/javelin/javelin/exec/expr/internal/vec"
	"github.com/javelin/javelin/exec/expr/internal/wide"
)

// A field of either syntax, as: position, flags, width, precision, verb.
var (
	printfField = regexp.MustCompile(`%%|%(?:(\d+)\$)?([-+ 0#,]*)(\d*)(\.\d+)?l*([a-zA-Z]?)`)
	formatField = regexp.MustCompile(`\{\{|\}\}|\{(\d*):?([<>]?[+ ]?#?0?)(\d*,?)(\.\d+)?([^{}]*)\}`)
)

func init() {
	for name, field := range map[string]*regexp.Regexp{"printf": printfField, "format": formatField} {
		rule(name, 1, many, func(args []Arg) (*Bound, error) {
			params := repeat(text, len(args))
			for i, arg := range args[1:] {
				switch {
				case types.IsInteger(arg.Type):
					params[i+1] = types.HugeInt
				case types.IsNumeric(arg.Type):
					params[i+1] = double
				}
			}
			return bound(text, func(c *Call) (*vec.Vec, error) {
				return texts(c, func(i int) (string, error) { return fillFields(c, i, field) })
			}, params...)
		})
	}
}

func fillFields(c *Call, row int, field *regexp.Regexp) (string, error) {
	var err error
	next, size := 1, 0
	out := field.ReplaceAllStringFunc(c.text(0, row), func(match string) (filled string) {
		if err != nil || match == "%%" || match == "{{" || match == "}}" {
			return match[:1]
		}
		parts, arg := field.FindStringSubmatch(match), next
		if n, bad := strconv.Atoi(parts[1]); bad == nil {
			arg = n + vec.Bit(field == formatField)
		}
		if next++; arg < 1 || arg >= len(c.Args) {
			err = invalid("there is no argument for %s in '%.100s'", match, c.text(0, row))
			return ""
		}
		flags := parts[2] + parts[3]
		if field == formatField && c.Args[arg].Type == text && !strings.Contains(flags, ">") {
			flags = "<" + flags
		}
		filled, ok := formatValue(c.Args[arg], row, flags, parts[4], parts[5])
		if size += len(filled); !ok {
			err = invalid("cannot format a value of type %s as %s", types.Name(c.Args[arg].Type), match)
		} else if size > vec.MaxBytes {
			err = vec.ErrTooLarge
		}
		return filled
	})
	return out, err
}

var (
	goFlags   = strings.NewReplacer("<", "-", ">", "", ",", "")
	longWhole = regexp.MustCompile(`^([-+ ]*\d+)(\d{3})`)
)

func formatValue(v *vec.Vec, row int, flags, precision, verb string) (string, bool) {
	var value any
	verbs := "s" // the default first
	switch vec.KindOf(v.Type) {
	case vec.Wide:
		value, verbs = vec.At[wide.Int](v, row).BigInt(), "dxXob"
		verb = strings.NewReplacer("i", "d", "u", "d").Replace(verb)
	case vec.Float64:
		value, verbs = vec.At[float64](v, row), "gGfFeE"
		if verb == "" && precision == "" {
			value, verbs = cast.Formatter(v, nil)(row), "s"
		}
		if verb == "g" || verb == "G" {
			precision = cmp.Or(precision, ".6")
		}
	default:
		value = vec.At[string](v, row)
	}
	verb = cmp.Or(verb, verbs[:1])
	out := fmt.Sprintf("%"+goFlags.Replace(flags)+precision+verb, value)
	for strings.Contains(flags, ",") && longWhole.MatchString(out) {
		out = longWhole.ReplaceAllString(out, "$1,$2")
	}
	return out, len(verb) == 1 && strings.Contains(verbs, verb) && (v.Type == text || !strings.Contains(out, "%!"))
}
