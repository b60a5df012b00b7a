// Package rel holds the relational operators: filter, project, limit, sort,
// aggregate, join, window and their kin. An expression's column index is a
// position in its operator's input.
package rel

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/lanceio/batch"
)

// shape is the part of a Node that is the same in every operator.
type shape struct {
	schema   *arrow.Schema
	children []exec.Node
	parts    int
}

func (s *shape) Schema() *arrow.Schema { return s.schema }
func (s *shape) Children() []exec.Node { return s.children }
func (s *shape) Parts() int            { return s.parts }

// Source returns a leaf whose rows come from open. The label is its EXPLAIN line.
func Source(label string, schema *arrow.Schema, open func(context.Context) (batch.Stream, error)) exec.Node {
	return &source{shape{schema, nil, 1}, label, open}
}

type source struct {
	shape
	label string
	open  func(context.Context) (batch.Stream, error)
}

func (s *source) String() string { return s.label }

func (s *source) Open(ctx context.Context, _ *exec.Env, _ int) (batch.Stream, error) {
	return s.open(ctx)
}

// Batches returns a leaf of fixed rows, or of none. The caller keeps the
// batches alive for as long as the node.
func Batches(schema *arrow.Schema, batches ...arrow.RecordBatch) exec.Node {
	var rows int64
	for _, b := range batches {
		rows += b.NumRows()
	}
	return Source(fmt.Sprintf("Values rows=%d", rows), schema, func(context.Context) (batch.Stream, error) {
		return batch.Split(batch.FromBatches(schema, batches...), batch.MaxRows, batch.TargetBytes), nil
	})
}
