package flight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"github.com/javelin/javelin/lanceio/store"
)

// The allocations are those of client and server together.
func TestWhatAWarmQueryCosts(t *testing.T) {
	f := start(t, Config{})
	var reads atomic.Int64
	f.store.onRead(func(context.Context) error {
		reads.Add(1)
		return nil
	})
	for _, c := range []struct {
		ticket             string
		allocations, reads float64
	}{
		{"SELECT 1", 360, 0},
		{searchTicket("id, price, _distance", ""), 590, 0},
		{searchTicket("id, price, _distance", ", filter => 'price < 50'"), 1130, 3}, // so small a table is scanned
		{searchTicket("id, _distance", ", refine_factor => 2"), 710, 20},
		{searchTicket("id, vec", ""), 650, 10},
	} {
		query := func() { must(0, f.drain(t.Context(), []byte(c.ticket))) }
		for range 40 {
			query()
		}
		const runs = 50
		reads.Store(0)
		allocations := testing.AllocsPerRun(runs-1, query)
		if each := float64(reads.Load()) / runs; allocations > c.allocations || each > c.reads {
			t.Errorf("%v allocations and %v reads of data files, want at most %v and %v, for %s", allocations, each, c.allocations, c.reads, c.ticket)
		}
	}
}

// Plain scans use their memory again. A filter turns that off, and so gives the rows to expect.
func TestConcurrentScansKeepTheirRows(t *testing.T) {
	f := start(t, Config{Store: store.NewMemory()})
	must(f.ExecuteUpdate(t.Context(), `CREATE TABLE t AS SELECT range AS id, nullif(repeat(md5(range::VARCHAR), range % 9), '') AS text,
		[range, 1, 2, -range]::FLOAT[4] AS vec FROM range(100000)`))
	read := func(sql string, batches int) (all []arrow.RecordBatch) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		reader := must(arrowflight.NewRecordReader(must(f.Client.Client.DoGet(ctx, &pb.Ticket{Ticket: []byte(sql)}))))
		for len(all) != batches && reader.Next() {
			reader.RecordBatch().Retain()
			all = append(all, reader.RecordBatch())
		}
		return all
	}
	table := func(batches []arrow.RecordBatch) arrow.Table {
		return array.NewTableFromRecords(batches[0].Schema(), batches)
	}
	want := table(read("SELECT * FROM t WHERE id >= 0", -1))
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for round := range 3 {
				read("SELECT text, vec FROM t", 1+round)
				if got := table(read("SELECT * FROM t", -1)); got.NumRows() != 100_000 || !array.TableEqual(got, want) {
					t.Error("a scan gave other rows")
				}
			}
		})
	}
	clients.Wait()
}

func searchTicket(columns, options string) string {
	vector := strings.Join(slices.Repeat([]string{"0.25", "-1"}, 16), ", ")
	return fmt.Sprintf(`{"sql": "SELECT %s FROM vector_search('items', 'vec', ?, k => 10, nprobes => 2%s)", "params": [[%s]]}`, columns, options, vector)
}
