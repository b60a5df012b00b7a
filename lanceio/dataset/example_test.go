package dataset_test

import (
	"context"
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/store"
)

// sampleRoot holds items.lance, the table of `javelin demo`.
const sampleRoot = "../../testdata/sample"

func ExampleOpen() {
	root, err := store.OpenLocal(sampleRoot)
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()

	table := dataset.Open(root, "items.lance", dataset.Caches{Metadata: cache.New(64 << 20)})
	latest, err := table.Snapshot(context.Background(), dataset.Ref{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(latest.NumRows(), "rows of", latest.Schema().Names())
	// Output: 2400 rows of [id category price name vec]
}

func ExampleTable_Versions() {
	root, err := store.OpenLocal(sampleRoot)
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()

	for v, err := range dataset.Open(root, "items.lance", dataset.Caches{}).Versions(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(v.Version, v.Operation, v.NumRows)
	}
	// Output:
	// 1 Overwrite 2400
	// 2 CreateIndex 2400
}

func ExampleSnapshot_Scan() {
	ctx := context.Background()
	root, err := store.OpenLocal(sampleRoot)
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()
	first, err := dataset.Open(root, "items.lance", dataset.Caches{}).Snapshot(ctx, dataset.Ref{Version: 1})
	if err != nil {
		log.Fatal(err)
	}

	stream, err := first.Scan([]int32{first.Schema().ByName("name").ID})
	if err != nil {
		log.Fatal(err)
	}
	err = batch.ForEach(ctx, stream, func(rows arrow.RecordBatch) error {
		fmt.Println(rows.NumRows(), "rows from", rows.Column(0).ValueStr(0))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1200 rows from item 0
	// 1200 rows from item 1200
}

func ExampleSnapshot_Take() {
	ctx := context.Background()
	root, err := store.OpenLocal(sampleRoot)
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()
	latest, err := dataset.Open(root, "items.lance", dataset.Caches{}).Snapshot(ctx, dataset.Ref{})
	if err != nil {
		log.Fatal(err)
	}

	// Ids come from a search, or from a scan of RowIDField. The second
	// fragment's start at 1<<32, as this table has no stable row ids.
	rows, err := latest.Take(ctx, []dataset.RowID{1<<32 + 5, 7}, []int32{latest.Schema().ByName("name").ID})
	if err != nil {
		log.Fatal(err)
	}
	defer rows.Release()
	fmt.Println(rows.Column(0))
	// Output: ["item 1205" "item 7"]
}
