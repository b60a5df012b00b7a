package rel

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/errs"
)

func TestFailuresAreClearAndFreeEverything(t *testing.T) {
	j := newJudge(t)
	over := func(text string, order string, frame Frame) exec.Node {
		c := parseCall(j.t, text)
		c.Frame = frame
		return must(Window(j.t, nil, parseOrder(j.t, order), []WindowCall{c}))
	}
	for _, c := range []struct {
		plan exec.Node
		pool int64
		kind errs.Kind
		says string
	}{
		{must(Join(JoinSpec{Kind: SingleJoin, Left: j.u, Right: j.t})), 1 << 30, errs.Invalid, "more than one row"},
		{j.aggregate(j.t, "", nil, "sum(99999999999999999999999999999999999999)"), 1 << 30, errs.Invalid, "overflows"},
		{j.aggregate(j.t, "", nil, "quantile_cont(x, 2)"), 1 << 30, errs.Invalid, "from -1 to 1"},
		{j.aggregate(j.t, "", nil, "list(s)", "list(p)", "list(l)", "list(x)"), tinyPool, errs.Exhausted, "--memory-limit"},
		{over("ntile(0)", "", Frame{}), 1 << 30, errs.Invalid, "at least 1"},
		{over("sum(x)", "x", Frame{Start: Bound{Preceding, expr.Int(-1)}}), 1 << 30, errs.Invalid, "negative"},
		{over("sum(x)", "", Frame{}), tinyPool, errs.Exhausted, "window's partition"},
	} {
		pool := budget.NewPool(c.pool)
		_, err := collect(budget.WithPool(t.Context(), pool), c.plan)
		if !errs.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) || pool.Used() != 0 {
			t.Errorf("%s: got %v with %d bytes reserved, want %q", c.plan, err, pool.Used(), c.says)
		}
	}
	ctx := budget.WithPool(t.Context(), budget.NewPool(tinyPool))
	env := &exec.Env{SpillDir: filepath.Join(t.TempDir(), "missing")}
	if _, err := batch.Collect(ctx, must(env.Run(ctx, Sort(j.t, parseOrder(j.t, "x"), -1)))); !errs.Is(err, errs.Unavailable) {
		t.Errorf("spilling to a missing folder gave %v", err)
	}
	if _, err := BindAggregate("sum", parse(j.t, "s")); !errs.Is(err, errs.Invalid) || !strings.Contains(err.Error(), "VARCHAR") {
		t.Errorf("the sum of text gave %v", err)
	}
}

func TestStoppingEarlyFreesEverything(t *testing.T) {
	j := newJudge(t)
	for _, plan := range []exec.Node{
		Sort(j.t, parseOrder(j.t, "s"), -1),
		j.aggregate(j.t, "id", nil, "count(DISTINCT s)"),
		must(Join(JoinSpec{Kind: FullJoin, Left: j.u, Right: j.t, LeftKeys: parse(j.u, "g"), RightKeys: parse(j.t, "g")})),
	} {
		pool := budget.NewPool(tinyPool)
		ctx, cancel := context.WithCancel(budget.WithPool(t.Context(), pool))
		s := must(new(exec.Env).OpenAll(ctx, plan))
		must(s.Next(ctx)).Release()
		cancel()
		if _, err := batch.Collect(ctx, s); err != context.Canceled || pool.Used() != 0 {
			t.Errorf("%s: got %v with %d bytes reserved", plan, err, pool.Used())
		}
	}
}
