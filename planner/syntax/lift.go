package syntax

import (
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/token"
)

const (
	liftTokens  = 32        // a shorter run stays in the text
	firstHidden = 1_000_000 // number of the first hidden parameter; above maxParams
)

// LiteralKind says how to read a Literal.
type LiteralKind uint8

const (
	Null   LiteralKind = iota
	Bool               // Text is "true" or "false"
	Number             // Text is the digits, with any minus sign
	String             // Text is the value
	Typed              // Items[0] as the type Text, as in DATE '2024-01-01'
	List               // [Items...]
	Row                // (Items...): an IN list, or a row of VALUES
	Rows               // Items are the Rows of VALUES
)

// Literal is a run of constants that the parser was spared. It takes about a
// hundred times as long to parse a token as to find it.
type Literal struct {
	Kind  LiteralKind
	Text  string
	Items []Literal
}

// IsLifted reports whether p is a hidden parameter.
func IsLifted(p *ast.ParameterExpression) bool { return p.Number >= firstHidden }

// Lifted returns the literals that node stands for, if it is a hidden parameter.
func (t *Text) Lifted(node ast.Expr) (Literal, bool) {
	if p, ok := node.(*ast.ParameterExpression); ok && IsLifted(p) {
		return t.lifted[p.Number-firstHidden], true
	}
	return Literal{}, false
}

// lift replaces a long run of literals at i by a hidden parameter, and returns
// the index after it; or i, if there is no such run.
func (e *editor) lift(i int) int {
	var (
		run         Literal
		end         int
		open, close = " ", " "
	)
	switch {
	case e.is(i, "array") && e.is(i+1, "["):
		run, end = e.sequence(i+1, List, 0)
	case e.is(i, "["):
		run, end = e.sequence(i, List, 0)
	case e.is(i, "(") && e.is(i-1, "in"):
		run, end = e.sequence(i, Row, 0)
		open, close = "(", ")"
	case e.is(i, "(") && e.is(i-1, "values"):
		run, end = e.rows(i)
		open, close = "(", ")"
	}
	if end-i < liftTokens {
		return i
	}
	e.replace(i, end, open+"$"+strconv.Itoa(firstHidden+len(e.text.lifted))+close)
	e.text.lifted = append(e.text.lifted, run)
	return end
}

// These return the index after what they read, or 0 if it is not all literals.

func (e *editor) rows(i int) (Literal, int) {
	all := Literal{Kind: Rows}
	for e.is(i, "(") {
		row, end := e.sequence(i, Row, 0)
		if end == 0 || len(row.Items) == 0 {
			break
		}
		all.Items = append(all.Items, row)
		if !e.is(end, ",") {
			return all, end
		}
		i = end + 1
	}
	return Literal{}, 0
}

func (e *editor) sequence(i int, kind LiteralKind, depth int) (Literal, int) {
	const maxNesting = 4
	closer := ")"
	if kind == List {
		closer = "]"
	}
	run := Literal{Kind: kind}
	if e.is(i+1, closer) {
		return run, i + 2
	}
	for depth < maxNesting {
		item, end := e.literal(i+1, depth)
		if end == 0 {
			break
		}
		run.Items = append(run.Items, item)
		if i = end; e.tokens[i].Text == closer {
			return run, i + 1
		} else if e.tokens[i].Text != "," {
			break
		}
	}
	return Literal{}, 0
}

func (e *editor) literal(i, depth int) (Literal, int) {
	switch tok := e.tokens[i]; {
	case isPlainNumber(tok):
		return Literal{Kind: Number, Text: tok.Text}, i + 1
	case tok.Text == "-" && isPlainNumber(e.tokens[i+1]):
		text := e.text.SQL[tok.Span.Start:e.tokens[i+1].Span.End]
		if len(text) != 1+len(e.tokens[i+1].Text) {
			text = "-" + e.tokens[i+1].Text
		}
		return Literal{Kind: Number, Text: text}, i + 2
	case isPlainString(tok):
		return Literal{Kind: String, Text: unquote(tok.Text)}, i + 1
	case tok.Text == "[":
		return e.sequence(i, List, depth+1)
	case e.is(i, "array") && e.is(i+1, "["):
		return e.sequence(i+1, List, depth+1)
	case e.is(i, "null"):
		return Literal{Kind: Null}, i + 1
	case e.is(i, "true"), e.is(i, "false"):
		return Literal{Kind: Bool, Text: strings.ToLower(tok.Text)}, i + 1
	case (e.is(i, "date") || e.is(i, "time") || e.is(i, "timestamp") || e.is(i, "timestamptz")) && isPlainString(e.tokens[i+1]):
		value := Literal{Kind: String, Text: unquote(e.tokens[i+1].Text)}
		return Literal{Kind: Typed, Text: tok.Text, Items: []Literal{value}}, i + 2
	}
	return Literal{}, 0
}

func isPlainNumber(tok token.Token) bool {
	return tok.Kind == token.Number && tok.Text != "." && !strings.Contains(tok.Text, "_")
}

func isPlainString(tok token.Token) bool { return tok.Kind == token.String && tok.Text[0] == '\'' }
