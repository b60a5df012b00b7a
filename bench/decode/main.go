// Command decode times reading the first column of a Lance file in process: all
// of it on every core, and then takes of the row lists on standard input.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/file"
	"github.com/javelin/javelin/lanceio/store"
)

type report struct {
	Encoding      string    `json:"encoding"`
	Scan          scanTimes `json:"scan"`
	RecyclingScan scanTimes `json:"recycling_scan"`
	TakeMillis    []float64 `json:"take_millis"`
}

type scanTimes struct {
	Millis    []float64 `json:"millis"`
	CPUMillis float64   `json:"cpu_millis"`
}

func main() {
	scans := flag.Int("scans", 9, "how often to read the whole column")
	flag.Parse()
	var takes [][]uint32
	check(json.NewDecoder(os.Stdin).Decode(&takes))

	ctx := context.Background()
	st, err := store.OpenLocal(filepath.Dir(flag.Arg(0)))
	check(err)
	reader, err := file.Open(ctx, st, filepath.Base(flag.Arg(0)), 0, cache.New(256<<20))
	check(err)
	described, err := reader.DescribeColumns()
	check(err)
	column, err := reader.Column(reader.Metadata().Schema.Fields[0].Name)
	check(err)

	out := report{Encoding: described[len(described)-1].Encodings[0]}
	out.RecyclingScan = timeScans(ctx, column.Recycling(), reader.Rows(), *scans)
	out.Scan = timeScans(ctx, column, reader.Rows(), *scans)
	for _, rows := range takes {
		out.TakeMillis = append(out.TakeMillis, timed(func() error {
			_, err := column.Take(ctx, rows)
			return err
		}))
	}
	check(json.NewEncoder(os.Stdout).Encode(out))
}

func timeScans(ctx context.Context, column *file.Column, rows int64, count int) (times scanTimes) {
	check(scan(ctx, column, rows))
	before := cpuMillis()
	for range count {
		times.Millis = append(times.Millis, timed(func() error { return scan(ctx, column, rows) }))
	}
	times.CPUMillis = (cpuMillis() - before) / float64(count)
	return times
}

// scan reads in batches of the size that the server uses.
func scan(ctx context.Context, column *file.Column, rows int64) error {
	size, err := column.EstimateBytes(ctx, file.Range{End: rows})
	if err != nil {
		return err
	}
	step := max(min(batch.MaxRows, batch.TargetBytes*rows/max(size, 1)), 1)
	workers := int64(runtime.GOMAXPROCS(0))
	var group errgroup.Group
	for worker := range workers {
		group.Go(func() error {
			for start := worker * step; start < rows; start += workers * step {
				values, err := column.Read(ctx, file.Range{Start: start, End: min(start+step, rows)})
				if err != nil {
					return err
				}
				values.Release()
			}
			return nil
		})
	}
	return group.Wait()
}

func timed(work func() error) float64 {
	start := time.Now()
	check(work())
	return time.Since(start).Seconds() * 1000
}

func cpuMillis() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
