package rel

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/lanceio/batch"
)

// Limit skips offset rows and passes on count, or all if count is negative.
func Limit(in exec.Node, count, offset int64) exec.Node {
	return &limit{shape{in.Schema(), []exec.Node{in}, 1}, count, offset}
}

type limit struct {
	shape
	count, offset int64
}

func (l *limit) String() string {
	text := "Limit"
	if l.count >= 0 {
		text += fmt.Sprintf(" count=%d", l.count)
	}
	if l.offset > 0 {
		text += fmt.Sprintf(" offset=%d", l.offset)
	}
	return text
}

func (l *limit) Open(ctx context.Context, env *exec.Env, _ int) (batch.Stream, error) {
	if l.count == 0 {
		return batch.FromBatches(l.schema), nil
	}
	in, err := env.OpenAll(ctx, l.children[0])
	if err != nil {
		return nil, err
	}
	return limitStream(in, l.count, l.offset), nil
}

func limitStream(in batch.Stream, count, offset int64) batch.Stream {
	return batch.FromFunc(in.Schema(), func(ctx context.Context) (arrow.RecordBatch, error) {
		for count != 0 {
			b, err := in.Next(ctx)
			if err != nil {
				return nil, err
			}
			from := min(offset, b.NumRows())
			n := b.NumRows() - from
			if offset -= from; count > 0 {
				n = min(n, count)
				count -= n
			}
			if n > 0 {
				defer b.Release()
				return batch.Slice(b, int(from), int(from+n)), nil
			}
			b.Release()
		}
		return nil, io.EOF
	}, in.Close)
}
