package vector

import (
	"context"
	"encoding/json"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/file"
)

// A quantizer is the way in which one segment stores its vectors.
type quantizer interface {
	// exact says whether a scan gives true distances rather than estimates.
	exact() bool
	// bytes returns the memory of the quantizer itself, and that of a partition of n rows.
	bytes(n int) (own, partition int64)
	// load reads one partition's codes. The result is cached, so it is immutable.
	load(ctx context.Context, rows file.Range, centroid []float32) (codes, error)
	// prepare does, in s, the work for a query that all partitions share.
	prepare(s *scratch)
}

// The codes of a partition.
type codes interface {
	// scan offers to s every row that might be among the best, at its distance on
	// the metric's own scale. Rows are named by ids. The centroid's distance is
	// under dot for that metric, and under L2 for the others.
	scan(s *scratch, ids []uint64, centroidDistance float32)
}

// quantizers opens the storage of each index type. The rows of a graph index are
// stored as they are without the graph, so its partitions can be scanned whole.
var quantizers = map[string]func(context.Context, *Segment, *file.Reader) (quantizer, error){
	"IVF_FLAT":      openFlat,
	"IVF_HNSW_FLAT": openFlat,
	"IVF_HNSW_PQ":   openPQ,
	"IVF_PQ":        openPQ,
}

// storageMetadata decodes the quantizer's settings, which are JSON within JSON.
func storageMetadata(storage *file.Reader, into any) error {
	text, _ := storage.SchemaMetadata("storage_metadata")
	var entries []string
	if json.Unmarshal([]byte(text), &entries) != nil || len(entries) == 0 || json.Unmarshal([]byte(entries[0]), into) != nil {
		return errs.New(errs.Corrupt, "its storage_metadata is unreadable")
	}
	return nil
}
