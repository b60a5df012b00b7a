// Package batch has the pulled stream of Arrow record batches that every layer
// speaks, and the kernels that rearrange batches.
//
// Batches are immutable. Whoever gets one from Next or from a kernel releases
// it once; arguments are borrowed. Any array may be a slice with an offset.
package batch

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

// Producers keep a batch within these bounds, a single larger row excepted,
// because gRPC clients refuse messages over 4 MiB by default.
const (
	MaxRows     = 8192
	TargetBytes = 2 << 20
)

// Stream is a sequence of batches of one schema, for one consumer.
type Stream interface {
	Schema() *arrow.Schema
	// Next returns the next batch, or io.EOF at the end.
	Next(ctx context.Context) (arrow.RecordBatch, error)
	// Close is idempotent, and returns once the stream's goroutines have ended.
	Close() error
}
