package funcs

import (
	"strings"
	"unicode/utf8"

	"github.com/javelin/javelin/exec/expr/internal/vec"
)

func init() {
	for _, op := range []struct {
		names        string
		fold, negate bool
	}{{"like ~~", false, false}, {"not_like !~~", false, true}, {"ilike ~~*", true, false}, {"not_ilike !~~*", true, true}} {
		name := def(op.names, boolean, like(op.fold, op.negate), text, text).Name
		def(name+"_escape", boolean, like(op.fold, op.negate), text, text, text)
	}
}

func like(fold, negate bool) Kernel {
	return func(c *Call) (*vec.Vec, error) {
		compile := memo(func(key [2]string) (func(string) bool, error) {
			if fold {
				return compileLike(strings.ToLower(key[0]), strings.ToLower(key[1]))
			}
			return compileLike(key[0], key[1])
		})
		varies := !c.Args[1].Const || len(c.Args) == 3 && !c.Args[2].Const
		var match func(string) bool
		in, mask := vec.Of[string](c.Args[0]), c.Args[0].Mask()
		return rows(c, func(i int) (_ bool, err error) {
			if varies || match == nil {
				key := [2]string{c.text(1, i)}
				if len(c.Args) == 3 {
					key[1] = c.text(2, i)
				}
				if match, err = compile(key); err != nil {
					return false, err
				}
			}
			if fold {
				return match(strings.ToLower(in[i&mask])) != negate, nil
			}
			return match(in[i&mask]) != negate, nil
		})
	}
}

// Wildcards of a compiled pattern.
const (
	anyOne rune = -1 - iota
	anyRun
)

func compileLike(pattern, escape string) (func(string) bool, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, invalid("the ESCAPE of LIKE must be one character, not %q", escape)
	}
	var tokens []rune
	literals, escaped, simple := [][]byte{nil}, false, true
	for _, r := range pattern {
		switch {
		case !escaped && escape != "" && string(r) == escape:
			escaped = true
		case !escaped && r == '%':
			tokens, literals = append(tokens, anyRun), append(literals, nil)
		case !escaped && r == '_':
			tokens, simple = append(tokens, anyOne), false
		default:
			last := len(literals) - 1
			tokens, literals[last], escaped = append(tokens, r), utf8.AppendRune(literals[last], r), false
		}
	}
	if escaped {
		return nil, invalid("the LIKE pattern %q ends with its escape character", pattern)
	}
	if !simple {
		return func(s string) bool { return matchTokens(s, tokens) }, nil
	}
	parts := make([]string, len(literals))
	for i, literal := range literals {
		parts[i] = string(literal)
	}
	if len(parts) == 3 && parts[0] == "" && parts[2] == "" {
		return func(s string) bool { return strings.Contains(s, parts[1]) }, nil
	}
	return func(s string) bool { return matchParts(s, parts) }, nil
}

// matchParts matches literals that had % between them.
func matchParts(s string, parts []string) bool {
	if len(parts) == 1 {
		return s == parts[0]
	}
	s, ok := strings.CutPrefix(s, parts[0])
	for i := 1; ok && i < len(parts)-1; i++ {
		_, s, ok = strings.Cut(s, parts[i])
	}
	return ok && strings.HasSuffix(s, parts[len(parts)-1])
}

// matchTokens backtracks only to the last %, so it never takes exponential time.
func matchTokens(s string, tokens []rune) bool {
	at, next, retryAt, retryNext := 0, 0, 0, -1
	for at < len(s) {
		r, size := utf8.DecodeRuneInString(s[at:])
		switch {
		case next < len(tokens) && tokens[next] == anyRun:
			next++
			retryAt, retryNext = at, next
		case next < len(tokens) && (tokens[next] == anyOne || tokens[next] == r):
			at, next = at+size, next+1
		case retryNext < 0:
			return false
		default:
			_, size = utf8.DecodeRuneInString(s[retryAt:])
			retryAt += size
			at, next = retryAt, retryNext
		}
	}
	for next < len(tokens) && tokens[next] == anyRun {
		next++
	}
	return next == len(tokens)
}
