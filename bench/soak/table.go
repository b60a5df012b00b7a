package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// The table has fixedRows that never change. After them each client owns a group of
// groupRows, which it writes as one: they are all absent, or all of one revision.
const (
	fixedRows = 100_000
	groupRows = 20
	dimension = 16
	columns   = "id, revision, body, vec"
)

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "revision", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "body", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "vec", Type: arrow.FixedSizeListOf(dimension, arrow.PrimitiveTypes.Float32), Nullable: true},
}, nil)

type vector = [dimension]float32

// vectorOf has small whole elements, so that distances are exact. The rows of
// groups lie too far away to be any fixed row's neighbours.
func vectorOf(id int64) (v vector) {
	var source rand.PCG
	source.Seed(uint64(id), 1)
	for i := range v {
		v[i] = float32(source.Uint64() % 256)
	}
	if id >= fixedRows {
		v[0] += 2000
	}
	return v
}

func distance(a, b *vector) (sum float32) {
	for i := range a {
		sum += (a[i] - b[i]) * (a[i] - b[i])
	}
	return sum
}

func bodyOf(id int64) string {
	return strings.Repeat(strconv.FormatUint(uint64(id+1)*0x9e3779b97f4a7c15, 36), 8+int(id%9))
}

var fixedVectors = func() []vector {
	all := make([]vector, fixedRows)
	for id := range all {
		all[id] = vectorOf(int64(id))
	}
	return all
}()

func load(ctx context.Context, address string) error {
	c, err := connect(address, 0)
	if err != nil {
		return err
	}
	defer c.flight.Close()
	for first := int64(0); first < fixedRows; first += fixedRows / 4 {
		if err := c.upload(ctx, first, fixedRows/4, 0, nil); err != nil {
			return err
		}
	}
	return c.execute(ctx, "CREATE INDEX ON items USING IVF_FLAT (vec) WITH (num_partitions = 32, max_iters = 5)")
}

// upload appends rows. If abandon is set, it is called in place of ending the stream.
func (c *client) upload(ctx context.Context, first, count, revision int64, abandon func()) error {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	lists := builder.Field(3).(*array.FixedSizeListBuilder)
	for id := first; id < first+count; id++ {
		builder.Field(0).(*array.Int64Builder).Append(id)
		builder.Field(1).(*array.Int64Builder).Append(revision)
		builder.Field(2).(*array.StringBuilder).Append(bodyOf(id))
		lists.Append(true)
		v := vectorOf(id)
		lists.ValueBuilder().(*array.Float32Builder).AppendValues(v[:], nil)
	}
	rows := builder.NewRecordBatch()
	defer rows.Release()
	stream, err := c.flight.DoPut(ctx)
	if err != nil {
		return err
	}
	writer := flight.NewRecordWriter(stream, ipc.WithSchema(schema))
	writer.SetFlightDescriptor(&flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{"items"}})
	sent := writer.Write(rows)
	if abandon != nil {
		abandon()
		return nil
	}
	sent = errors.Join(sent, writer.Close(), stream.CloseSend())
	for {
		if _, err := stream.Recv(); err == io.EOF {
			return sent
		} else if err != nil {
			return err
		}
	}
}

// row is what is left to check of a row whose values match its id.
type row struct {
	id, revision int64
	body         string
	distance     float32
}

func checkBatch(b arrow.RecordBatch, each func(row) error) error {
	ids, revisions, bodies := b.Column(0).(*array.Int64), b.Column(1).(*array.Int64), b.Column(2).(*array.String)
	elements := b.Column(3).(*array.FixedSizeList).ListValues().(*array.Float32).Float32Values()
	for i := range ids.Len() {
		r := row{id: ids.Value(i), revision: revisions.Value(i), body: bodyOf(ids.Value(i))}
		if ids.IsNull(i) || revisions.IsNull(i) || r.id < 0 || (r.id < fixedRows) != (r.revision == 0) ||
			bodies.Value(i) != r.body || vector(elements[i*dimension:]) != vectorOf(r.id) {
			return fmt.Errorf("wrong row: id %d, revision %d, body %q", r.id, r.revision, bodies.Value(i))
		}
		if b.NumCols() > 4 {
			r.distance = b.Column(4).(*array.Float32).Value(i)
		}
		if err := each(r); err != nil {
			return err
		}
	}
	return nil
}

// census checks that rows are one whole version of the table.
type census struct {
	seen      [fixedRows]bool
	fixed     int
	revisions map[int64]int64 // of the rows of groups
}

func newCensus() *census { return &census{revisions: map[int64]int64{}} }

func (c *census) add(r row) error {
	if r.id < fixedRows && !c.seen[r.id] {
		c.seen[r.id] = true
		c.fixed++
	} else if r.id >= fixedRows && c.revisions[r.id] == 0 {
		c.revisions[r.id] = r.revision
	} else {
		return fmt.Errorf("row %d came twice", r.id)
	}
	return nil
}

func (c *census) check(fixed int, ownFirst, ownRevision int64) error {
	if c.fixed != fixed {
		return fmt.Errorf("got %d fixed rows, want %d", c.fixed, fixed)
	}
	for id, revision := range c.revisions {
		if next := id - id%groupRows + (id+1)%groupRows; c.revisions[next] != revision {
			return fmt.Errorf("a write is half visible: row %d has revision %d, and row %d has %d", id, revision, next, c.revisions[next])
		}
	}
	if got := c.revisions[ownFirst]; got != ownRevision {
		return fmt.Errorf("the client's own rows have revision %d, want %d", got, ownRevision)
	}
	return nil
}
