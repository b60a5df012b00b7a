package funcs

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/javelin/javelin/exec/expr/internal/vec"
)

func init() {
	defOptional("regexp_matches", boolean, regexpMatch("%s"), 2, text, text, text)
	defOptional("regexp_full_match", boolean, regexpMatch(`\A(?:%s)\z`), 2, text, text, text)
	defOptional("regexp_extract", text, regexpExtract, 2, text, text, integer, text)
	defOptional("regexp_extract_all", textList, regexpExtractAll, 2, text, text, integer, text)
	defOptional("regexp_replace", text, regexpReplace, 3, text, text, text, text)
	defOptional("string_split_regex str_split_regex regexp_split_to_array", textList, regexpSplit, 2, text, text, text)
	def("regexp_escape", text, map1(regexp.QuoteMeta), text)
}

// patterns returns each row's compiled pattern, which is argument 1, put into
// shape, under the options in argument options.
func patterns(c *Call, shape string, options int) func(row int) (*regexp.Regexp, error) {
	compile := memo(func(key [2]string) (*regexp.Regexp, error) {
		pattern, fold, dotAll := key[0], false, false
		for _, option := range key[1] {
			switch option {
			case 'c', 'i':
				fold = option == 'i'
			case 's', 'm', 'n', 'p':
				dotAll = option == 's'
			case 'l':
				pattern = regexp.QuoteMeta(key[0])
			case 'g', ' ':
			default:
				return nil, invalid("unknown regular expression option %q; there are c, i, l, s, m, n, p and g", option)
			}
		}
		if pattern = fmt.Sprintf(shape, pattern); fold {
			pattern = "(?i)" + pattern
		}
		if dotAll {
			pattern = "(?s)" + pattern
		}
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, invalid("%w", err)
		}
		return re, nil
	})
	return func(i int) (*regexp.Regexp, error) {
		return compile([2]string{c.text(1, i), optional(c, options, i, "")})
	}
}

func regexpMatch(shape string) Kernel {
	return func(c *Call) (*vec.Vec, error) {
		pattern := patterns(c, shape, 2)
		return rows(c, func(i int) (bool, error) {
			re, err := pattern(i)
			return err == nil && re.MatchString(c.text(0, i)), err
		})
	}
}

func regexpExtract(c *Call) (*vec.Vec, error) {
	pattern := patterns(c, "%s", 3)
	return rows(c, func(i int) (string, error) {
		re, err := pattern(i)
		if err != nil {
			return "", err
		}
		group := optional(c, 2, i, int64(0))
		if group < 0 {
			return "", invalid("there is no group %d", group)
		}
		if groups := re.FindStringSubmatch(c.text(0, i)); int(group) < len(groups) {
			return groups[group], nil
		}
		return "", nil
	})
}

func regexpExtractAll(c *Call) (*vec.Vec, error) {
	pattern := patterns(c, "%s", 3)
	var unmatched []bool
	out, err := lists(c, c.nulls(), func(i int, found []string) ([]string, error) {
		re, err := pattern(i)
		if err != nil {
			return nil, err
		}
		s, group := c.text(0, i), int(optional(c, 2, i, int64(0)))
		for _, match := range re.FindAllStringSubmatchIndex(s, -1) {
			if group < 0 || group > re.NumSubexp() {
				return nil, invalid("the pattern '%s' has no group %d", c.text(1, i), group)
			}
			start, end := match[2*group], match[2*group+1]
			found, unmatched = append(found, s[max(start, 0):max(end, 0)]), append(unmatched, start < 0)
		}
		return found, nil
	})
	if err == nil {
		out.Kids[0].Nulls = unmatched
	}
	return out, err
}

var backReference = regexp.MustCompile(`\\[\\\d]|\$`)

// goTemplate turns a replacement with \1 into one for Regexp.Expand.
func goTemplate(replacement string) (string, error) {
	return backReference.ReplaceAllStringFunc(replacement, func(match string) string {
		switch match {
		case "$":
			return "$$"
		case `\\`:
			return `\`
		}
		return "${" + match[1:] + "}"
	}), nil
}

func regexpReplace(c *Call) (*vec.Vec, error) {
	pattern, template := patterns(c, "%s", 3), memo(goTemplate)
	return texts(c, func(i int) (string, error) {
		re, err := pattern(i)
		if err != nil {
			return "", err
		}
		s, limit := c.text(0, i), 1
		if strings.Contains(optional(c, 3, i, ""), "g") {
			limit = -1
		}
		replacement, _ := template(c.text(2, i))
		references := strings.Count(replacement, "${")
		var out []byte
		done := 0
		for _, match := range re.FindAllStringSubmatchIndex(s, limit) {
			if len(out)+references*(match[1]-match[0]) > vec.MaxBytes {
				return "", vec.ErrTooLarge
			}
			out, done = re.ExpandString(append(out, s[done:match[0]]...), replacement, s, match), match[1]
		}
		return string(out) + s[done:], nil
	})
}

func regexpSplit(c *Call) (*vec.Vec, error) {
	pattern := patterns(c, "%s", 2)
	return lists(c, c.nulls(), func(i int, parts []string) ([]string, error) {
		re, err := pattern(i)
		if err != nil {
			return nil, err
		}
		return append(parts, re.Split(c.text(0, i), -1)...), nil
	})
}
