package rel

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
)

// Seeker spares a join's left side from reading rows that cannot match.
type Seeker interface {
	// Seek returns a context under which Left may leave out the rows whose key is none of these.
	Seek(ctx context.Context, keys arrow.Array) (context.Context, error)
	String() string
}

// A right side beyond these is not worth looking up key by key.
const (
	maxSoughtKeys  = 1 << 16
	maxSoughtBytes = 8 << 20
)

// seek is called with the whole right side, before the left one is opened.
func (j *joiner) seek(right []arrow.RecordBatch) error {
	var (
		pieces     []arrow.Array
		rows, size int64
	)
	defer func() { batch.Release(pieces) }()
	for _, b := range right {
		keys, err := expr.Evaluate(j.frame, j.RightKeys[j.SeekKey], b, nil)
		if err != nil {
			return err
		}
		pieces = append(pieces, keys)
		if rows, size = rows+b.NumRows(), size+batch.ArraySize(keys); rows > maxSoughtKeys || size > maxSoughtBytes {
			return nil
		}
	}
	if rows == 0 {
		return nil
	}
	keys, err := batch.Concat(pieces)
	if err != nil {
		return err
	}
	defer keys.Release()
	ctx, err := j.Seeker.Seek(j.ctx, keys)
	if err == nil {
		j.ctx = ctx
	}
	return err
}
