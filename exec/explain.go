package exec

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/lanceio/batch"
)

var explainSchema = arrow.NewSchema([]arrow.Field{{Name: "plan", Type: arrow.BinaryTypes.String}}, nil)

// Lines returns a plan as text: one operator a line, children indented.
func Lines(root Node) []string { return appendLines(nil, root, 0, nil) }

func appendLines(lines []string, n Node, depth int, p *profile) []string {
	line := strings.Repeat("  ", depth) + n.String()
	if p != nil {
		line += p.describe(n)
	}
	lines = append(lines, line)
	for _, child := range n.Children() {
		lines = appendLines(lines, child, depth+1, p)
	}
	return lines
}

// Explain returns a node whose rows are root's Lines. With analyze it runs root
// and adds to each line the rows produced, the time taken with the operators
// below, and the store reads of the operator itself.
func Explain(root Node, analyze bool) Node { return &explain{root, analyze} }

type explain struct {
	root    Node
	analyze bool
}

func (x *explain) Schema() *arrow.Schema { return explainSchema }
func (x *explain) Children() []Node      { return []Node{x.root} }
func (x *explain) Parts() int            { return 1 }
func (x *explain) String() string        { return "Explain" }

func (x *explain) Open(ctx context.Context, env *Env, _ int) (batch.Stream, error) {
	profiled := *env
	if x.analyze {
		profiled.profile = &profile{nodes: map[Node]*figures{}}
		s, err := profiled.OpenAll(ctx, x.root)
		if err != nil {
			return nil, err
		}
		if err := batch.ForEach(ctx, s, func(arrow.RecordBatch) error { return nil }); err != nil {
			return nil, err
		}
	}
	lines := appendLines(nil, x.root, 0, profiled.profile)
	column := array.NewStringBuilder(memory.DefaultAllocator)
	defer column.Release()
	column.AppendValues(lines, nil)
	b := batch.New(explainSchema, []arrow.Array{column.NewArray()}, len(lines))
	defer b.Release()
	return batch.FromBatches(explainSchema, b), nil
}
