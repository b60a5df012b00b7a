package planner_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

var (
	randomQueries = flag.Int("queries", 200, "how many random queries to judge")
	randomSeed    = flag.Uint64("seed", 1, "seed of the random queries")
)

// The rules move conditions across joins, groups and sub-selects, which goes wrong
// only on nulls and unmatched rows. These queries nest all of them over two tiny tables.
func TestRandomNestedQueries(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(*randomSeed, 0))}
	all := make([]string, *randomQueries)
	for i := range all {
		all[i] = g.query(nil, 3)
	}
	judge(t, all)
}

// generator writes relations that all have the BIGINT columns x and y.
type generator struct {
	*rand.Rand
	aliases int
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) column(tables []string) string {
	return g.pick(tables...) + g.pick(".x", ".x", ".y")
}

func (g *generator) value(tables []string) string {
	switch c := g.column(tables); g.IntN(8) {
	case 0:
		return "coalesce(" + c + ", 2)"
	case 1:
		return c + " % 3"
	default:
		return c
	}
}

func (g *generator) condition(tables []string, depth int) string {
	kinds := 9
	if depth > 0 {
		kinds = 13
	}
	switch v := g.value(tables); g.IntN(kinds) {
	case 0, 1:
		return v + " = " + g.value(tables)
	case 2:
		return v + g.pick(" < ", " <> ", " IS NOT DISTINCT FROM ") + g.value(tables)
	case 3, 4:
		return v + g.pick(" = 1", " > 1", " < 30", " IN (1, 20, NULL)", " NOT IN (2, 10)")
	case 5:
		return v + g.pick(" IS NULL", " IS NOT NULL")
	case 6, 7:
		return "(" + g.condition(tables, depth) + g.pick(" AND ", " OR ") + g.condition(tables, 0) + ")"
	case 8:
		return "NOT (" + g.condition(tables, depth) + ")"
	case 9, 10:
		return g.pick("", "NOT ") + "EXISTS (" + g.query(tables, depth-1) + ")"
	case 11:
		return v + g.pick(" IN", " NOT IN", " < ANY") + " (SELECT x FROM (" + g.query(tables, depth-1) + "))"
	default:
		return v + " <= (SELECT " + g.pick("count(*)", "max(x)", "count(y)") + " FROM (" + g.query(tables, depth-1) + "))"
	}
}

func (g *generator) table(outer []string, depth int) (sql, alias string) {
	g.aliases++
	alias = fmt.Sprint("t", g.aliases)
	if depth > 0 && g.IntN(2) == 0 {
		return "(" + g.query(outer, depth-1) + ") " + alias, alias
	}
	return g.pick("(SELECT k::BIGINT AS x, a AS y FROM l) ", "(SELECT k AS x, b AS y FROM r) ") + alias, alias
}

func (g *generator) query(outer []string, depth int) string {
	from, alias := g.table(outer, depth)
	own := []string{alias}
	for g.IntN(3) == 0 && len(own) < 3 {
		kind, sees := g.pick("INNER", "LEFT", "LEFT", "RIGHT", "FULL"), []string(nil)
		if kind == "INNER" {
			sees = own
		}
		right, alias := g.table(sees, depth-1)
		from += fmt.Sprintf(" %s JOIN %s ON %s.x = %s", kind, right, alias, g.value(own))
		if own = append(own, alias); g.IntN(2) == 0 {
			from += " AND " + g.condition(own, 0)
		}
	}
	from += " WHERE true"
	if len(outer) > 0 && g.IntN(3) > 0 {
		from += " AND " + g.value(own) + g.pick(" = ", " = ", " = ", " > ") + g.value(outer)
	}
	if g.IntN(3) > 0 {
		from += " AND " + g.condition(slices.Concat(own, own, outer), depth)
	}
	x, y := g.value(own), g.value(own)
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf("SELECT %s AS x, count(%s) AS y FROM %s GROUP BY %s", x, y, from, g.pick("1", "1", "ROLLUP (1)"))
	case 1:
		return fmt.Sprintf("SELECT max(%s) AS x, count(*) AS y FROM %s", x, from)
	case 2:
		return fmt.Sprintf("SELECT DISTINCT %s AS x, %s AS y FROM %s", x, y, from)
	case 3:
		return fmt.Sprintf("SELECT %s AS x, %s AS y FROM %s ORDER BY 1, 2 LIMIT 2", x, y, from)
	case 4:
		return fmt.Sprintf("SELECT %s AS x, count(*) OVER (PARTITION BY %s) AS y FROM %s", x, y, from)
	case 5:
		return fmt.Sprintf("SELECT %s AS x, %s AS y FROM %s %s (%s)", x, y, from, g.pick("UNION", "UNION ALL", "EXCEPT", "INTERSECT"), g.query(outer, depth-1))
	}
	return fmt.Sprintf("SELECT %s AS x, %s AS y FROM %s", x, y, from)
}
