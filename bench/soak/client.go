package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

type client struct {
	flight flight.Client
	random *rand.Rand
	// first is the first id of the client's group; revision is 0 while that is absent.
	first, revision int64
}

func connect(address string, number int) (*client, error) {
	// A small fixed window makes a stalled reader stall the server too.
	connection, err := flight.NewClientWithMiddleware(address, nil, nil,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(256<<10), grpc.WithStaticConnWindowSize(1<<20))
	return &client{flight: connection, random: rand.New(rand.NewPCG(uint64(number), 2)), first: fixedRows + int64(number)*groupRows}, err
}

type step struct {
	name   string
	weight int
	run    func(*client, context.Context) error
}

var steps = []step{
	{"search", 50, (*client).search},
	{"scan", 8, (*client).scan},
	{"sort", 3, (*client).sort},
	{"write", 16, (*client).write},
	{"compact", 2, (*client).compact},
	{"cancel", 10, (*client).cancel},
	{"abandon", 5, (*client).abandon},
	{"stall", 6, (*client).stall},
}

func (c *client) pick() step {
	for {
		if s := steps[c.random.IntN(len(steps))]; c.random.IntN(steps[0].weight) < s.weight {
			return s
		}
	}
}

func (c *client) query(ctx context.Context, sql string, each func(row) error) error {
	stream, err := c.flight.DoGet(ctx, &flight.Ticket{Ticket: []byte(sql)})
	if err != nil {
		return err
	}
	reader, err := flight.NewRecordReader(stream)
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		if err := checkBatch(reader.RecordBatch(), each); err != nil {
			return err
		}
	}
	return reader.Err()
}

func (c *client) execute(ctx context.Context, sql string) error {
	stream, err := c.flight.DoAction(ctx, &flight.Action{Type: "sql", Body: []byte(sql)})
	if err != nil {
		return err
	}
	return flight.ReadUntilEOF(stream)
}

// search probes every partition one time in four, and must then be exact.
func (c *client) search(ctx context.Context) error {
	const k = 10
	target, exact, probes := &fixedVectors[c.random.IntN(fixedRows)], c.random.IntN(4) == 0, 4
	if exact {
		probes = 32
	}
	text, err := json.Marshal(target)
	if err != nil {
		return err
	}
	seen, last := map[int64]bool{}, float32(0)
	sql := fmt.Sprintf("SELECT %s, _distance FROM vector_search('items', 'vec', '%s', k => %d, nprobes => %d)", columns, text, k, probes)
	err = c.query(ctx, sql, func(r row) error {
		if r.id >= fixedRows || seen[r.id] || r.distance < last || len(seen) == 0 && r.distance != 0 || r.distance != distance(target, &fixedVectors[r.id]) {
			return fmt.Errorf("wrong neighbour %d of %s: row %d at %v", len(seen), text, r.id, r.distance)
		}
		seen[r.id], last = true, r.distance
		return nil
	})
	if err != nil {
		return err
	}
	if len(seen) != k {
		return fmt.Errorf("got %d neighbours, want %d", len(seen), k)
	}
	for id := 0; exact && id < fixedRows; id++ {
		if distance(target, &fixedVectors[id]) < last && !seen[int64(id)] {
			return fmt.Errorf("row %d is missing from the neighbours of %s", id, text)
		}
	}
	return nil
}

const (
	scanAll = "SELECT " + columns + " FROM items"
	sortAll = scanAll + " ORDER BY body"
)

// read checks that a query gives so many fixed rows, and every group whole.
func (c *client) read(ctx context.Context, sql string, fixed int, each func(row) error) error {
	rows := newCensus()
	err := c.query(ctx, sql, func(r row) error {
		if err := rows.add(r); err != nil || each == nil {
			return err
		}
		return each(r)
	})
	if err != nil {
		return err
	}
	return rows.check(fixed, c.first, c.revision)
}

func (c *client) scan(ctx context.Context) error {
	from := c.random.Int64N(fixedRows)
	return c.read(ctx, fmt.Sprint(scanAll, " WHERE id >= ", from), int(fixedRows-from), func(r row) error {
		if r.id < from {
			return fmt.Errorf("row %d passed id >= %d", r.id, from)
		}
		return nil
	})
}

func (c *client) sort(ctx context.Context) error {
	last := ""
	return c.read(ctx, sortAll, fixedRows, func(r row) error {
		if r.body < last {
			return fmt.Errorf("row %d is out of order", r.id)
		}
		last = r.body
		return nil
	})
}

func (c *client) write(ctx context.Context) (err error) {
	own, next := fmt.Sprintf(" WHERE id >= %d AND id < %d", c.first, c.first+groupRows), c.revision+1
	switch {
	case c.revision == 0:
		err = c.upload(ctx, c.first, groupRows, next, nil)
	case c.random.IntN(3) == 0:
		next, err = 0, c.execute(ctx, "DELETE FROM items"+own)
	default:
		err = c.execute(ctx, "UPDATE items SET revision = revision + 1"+own)
	}
	if err != nil {
		return err
	}
	c.revision = next
	return c.read(ctx, scanAll+own, 0, nil)
}

func (c *client) compact(ctx context.Context) error {
	return c.execute(ctx, "CALL compact('items', target_rows_per_fragment => 10000)")
}

// cancel gives up on a query at some moment of its first 200 ms.
func (c *client) cancel(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(time.Duration(c.random.Int64N(int64(200*time.Millisecond))), cancel).Stop()
	err := c.read(ctx, []string{scanAll, sortAll}[c.random.IntN(2)], fixedRows, nil)
	if ctx.Err() != nil && status.Code(err) == codes.Canceled {
		return nil
	}
	return err
}

// abandon cuts off an upload of fixed rows, which later scans would see twice.
func (c *client) abandon(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return c.upload(ctx, 0, 2000, 0, func() {
		time.Sleep(time.Duration(c.random.IntN(100)) * time.Millisecond)
		cancel()
	})
}

var errLeft = errors.New("the reader left")

// stall stops reading for up to five seconds, and then reads on or leaves.
func (c *client) stall(ctx context.Context) error {
	stalled := false
	err := c.read(ctx, scanAll, fixedRows, func(row) error {
		if stalled {
			return nil
		}
		stalled = true
		time.Sleep(time.Duration(c.random.IntN(5000)) * time.Millisecond)
		if c.random.IntN(2) == 0 {
			return errLeft
		}
		return nil
	})
	if err == errLeft {
		return nil
	}
	return err
}
