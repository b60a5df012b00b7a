// Index times searches of a table's vector index alone: in process, on one thread,
// and with no columns taken. It prints, as JSON, each query's milliseconds and row ids.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/index"
	"github.com/javelin/javelin/lanceio/index/vector"
	"github.com/javelin/javelin/lanceio/store"
)

var (
	columnName = flag.String("column", "vec", "the column of vectors")
	k          = flag.Int("k", 10, "rows to find")
	probes     = flag.Int("nprobes", 20, "partitions to probe")
	ef         = flag.Int("ef", 1, "width of the search in a graph, at least k")
	oneIn      = flag.Uint64("one-in", 1, "allow only one row in this many, as a filter would")
	warmUps    = flag.Int("warm-ups", 1, "passes over the queries before the one that is timed")
)

type result struct {
	Millis []float64 `json:"millis"`
	// RowIDs are Lance's: the fragment in the high 32 bits, unless the table has stable ids.
	RowIDs [][]dataset.RowID `json:"row_ids"`
}

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() != 3 || min(*k, *probes, *ef) < 1 || *oneIn < 1 {
		log.Fatal("usage: index [flags] ROOT TABLE.lance QUERIES, where QUERIES holds little-endian float32")
	}
	ctx := context.Background()
	root, err := store.OpenLocal(flag.Arg(0))
	check(err)
	defer root.Close()
	caches := dataset.Caches{Metadata: cache.New(256 << 20), Index: cache.New(2 << 30)}
	snapshot, err := dataset.Open(root, flag.Arg(1), caches).Snapshot(ctx, dataset.Ref{})
	check(err)
	column, sources := openIndex(ctx, snapshot)
	stored, err := os.ReadFile(flag.Arg(2))
	check(err)
	queries := slices.Collect(slices.Chunk(arrow.GetData[float32](stored), column.VectorBytes()/4))

	limits := vector.Limits{K: *k, MinProbes: *probes, MaxProbes: *probes, EF: *ef}
	out := result{make([]float64, len(queries)), make([][]dataset.RowID, len(queries))}
	for range *warmUps + 1 {
		for i, values := range queries {
			begin := time.Now()
			query, err := column.Query(values)
			check(err)
			hits, _, err := vector.Search(ctx, sources, query, limits)
			check(err)
			out.Millis[i], out.RowIDs[i] = time.Since(begin).Seconds()*1000, out.RowIDs[i][:0]
			for _, hit := range hits {
				out.RowIDs[i] = append(out.RowIDs[i], hit.ID)
			}
		}
	}
	check(json.NewEncoder(os.Stdout).Encode(out))
}

func openIndex(ctx context.Context, snapshot *dataset.Snapshot) (column vector.Column, sources []vector.Source) {
	field := snapshot.Schema().ByName(*columnName)
	if field == nil {
		log.Fatalf("the table has no column %q", *columnName)
	}
	column, err := vector.NewColumn(field)
	check(err)
	indexes, err := index.Find(ctx, snapshot, field.ID, index.Vector)
	check(err)
	if len(indexes) == 0 {
		log.Fatalf("column %q has no vector index", *columnName)
	}
	for _, listed := range indexes[0].Segments {
		segment, err := vector.Open(ctx, snapshot, listed)
		check(err)
		column, err = column.Under(segment.Metric())
		check(err)
		live, err := listed.LiveRows(ctx, snapshot)
		check(err)
		sources = append(sources, vector.Source{Segment: segment, Allow: func(stored uint64) (dataset.RowID, bool) {
			id, ok := listed.Remap(dataset.RowID(stored))
			return id, ok && stored%*oneIn == 0 && live.Contains(id)
		}})
	}
	return column, sources
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
