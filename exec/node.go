// Package exec runs trees of operators as pulled streams of Arrow batches.
package exec

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
)

// Node is one operator. It is an immutable pointer; all run state is in its streams.
type Node interface {
	Schema() *arrow.Schema
	Children() []Node
	// Parts counts the independent streams, at least one. In order they are the node's rows.
	Parts() int
	// Open is called by Env. The context lasts as long as the stream.
	Open(ctx context.Context, env *Env, part int) (batch.Stream, error)
	// String is the node's line in EXPLAIN.
	String() string
}

// Env is what the operators of one statement share. The zero Env works.
type Env struct {
	// TimeZone is the session's; nil is UTC.
	TimeZone *time.Location
	// Now is the start of the statement.
	Now time.Time
	// SpillDir takes what does not fit in memory; "" is the system's temporary folder.
	SpillDir string

	profile *profile
}

// Frame returns a frame for one stream to evaluate expressions in.
func (e *Env) Frame() *expr.Frame { return &expr.Frame{TimeZone: e.TimeZone, Now: e.Now} }

// Open opens one part of n. Operators open their children through it or OpenAll,
// so that EXPLAIN ANALYZE sees them.
func (e *Env) Open(ctx context.Context, n Node, part int) (batch.Stream, error) {
	if e.profile != nil {
		return e.profile.open(ctx, e, n, part)
	}
	return n.Open(ctx, e, part)
}

// OpenAll returns all parts of n, in order, as one stream.
func (e *Env) OpenAll(ctx context.Context, n Node) (batch.Stream, error) {
	if n.Parts() == 1 {
		return e.Open(ctx, n, 0)
	}
	return openGather(ctx, e, n, 0, n.Parts()), nil
}

// Run opens the root of a plan, with batches of a size fit for a client.
func (e *Env) Run(ctx context.Context, root Node) (batch.Stream, error) {
	s, err := e.OpenAll(ctx, root)
	if err != nil {
		return nil, err
	}
	return batch.Rechunk(s, batch.MaxRows, batch.TargetBytes), nil
}
