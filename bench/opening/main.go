// Opening times how long a table takes to open, and prints the medians in
// milliseconds as JSON.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"slices"
	"time"

	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/store"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: opening ROOT TABLE")
	}
	root, err := store.OpenLocal(os.Args[1])
	check(err)
	defer root.Close()
	open := func(caches dataset.Caches) func() {
		return func() {
			_, err := dataset.Open(root, os.Args[2], caches).Snapshot(context.Background(), dataset.Ref{})
			check(err)
		}
	}
	check(json.NewEncoder(os.Stdout).Encode(map[string]float64{
		"cold": median(21, open(dataset.Caches{})),
		"warm": median(1001, open(dataset.Caches{Metadata: cache.New(256 << 20)})),
	}))
}

func median(runs int, work func()) float64 {
	millis := make([]float64, runs)
	for i := range millis {
		begin := time.Now()
		work()
		millis[i] = time.Since(begin).Seconds() * 1000
	}
	slices.Sort(millis)
	return millis[runs/2]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
