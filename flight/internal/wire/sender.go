package wire

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/errs"
)

const (
	// MaxMessage keeps a margin under the 4 MiB that gRPC clients accept by default.
	MaxMessage = 4<<20 - 4096
	// A buffer smaller than this is cheaper to copy than to lend.
	lendFrom = 8 << 10
)

// Stream is the sending half of a gRPC stream.
type Stream interface{ SendMsg(any) error }

// Sender writes batches of one schema as FlightData messages. It blocks while
// the client's flow-control window is full.
type Sender struct {
	schema   *arrow.Schema
	writer   *ipc.Writer
	payloads payloadWriter
}

// NewSender returns a sender that sends nothing until its first Send or Finish.
func NewSender(stream Stream, schema *arrow.Schema, options ...ipc.Option) *Sender {
	s := &Sender{schema: schema, payloads: payloadWriter{stream: stream}}
	s.writer = ipc.NewWriterWithPayloadWriter(&s.payloads, append(options, ipc.WithSchema(schema))...)
	return s
}

// Send sends a borrowed batch under the sender's schema, in several messages
// if one would exceed MaxMessage.
func (s *Sender) Send(b arrow.RecordBatch) error {
	if int(b.NumCols()) != s.schema.NumFields() {
		return errs.New(errs.Internal, "a batch has %d columns, but its schema has %d", b.NumCols(), s.schema.NumFields())
	}
	if b.Schema() != s.schema {
		b = array.NewRecordBatch(s.schema, b.Columns(), b.NumRows())
		defer b.Release()
	}
	p := &s.payloads
	p.batch, p.refused = b, 0
	err := s.writer.Write(b)
	p.batch = nil
	if err != nil || p.refused == 0 {
		return err
	}
	pieces := int64(p.refused/batch.TargetBytes + 1)
	step := (b.NumRows() + pieces - 1) / pieces
	for from := int64(0); from < b.NumRows(); from += step {
		if err := s.sendPiece(b, from, min(from+step, b.NumRows())); err != nil {
			return err
		}
	}
	return nil
}

// Finish ends a complete result. It sends the schema if no batch did.
func (s *Sender) Finish() error { return s.writer.Close() }

// sendPiece copies its rows, because a slice of a view array still carries
// every value of the whole.
func (s *Sender) sendPiece(b arrow.RecordBatch, from, to int64) error {
	slice := b.NewSlice(from, to)
	defer slice.Release()
	piece, err := batch.Copy(slice)
	if err != nil {
		return err
	}
	defer piece.Release()
	return s.Send(piece)
}

// payloadWriter frames IPC payloads as FlightData.
type payloadWriter struct {
	stream  Stream
	batch   arrow.RecordBatch // owns the buffers of the payload being written
	refused int               // the size of a batch that was too large to send
	buffers [][]byte
	size    int
}

func (p *payloadWriter) Start() error { return nil }
func (p *payloadWriter) Close() error { return nil }

// Write takes note of one buffer of a payload's body. Unlike an ordinary
// io.Writer it keeps the slice, which the batch keeps alive.
func (p *payloadWriter) Write(buffer []byte) (int, error) {
	p.buffers = append(p.buffers, buffer)
	p.size += len(buffer)
	return len(buffer), nil
}

func (p *payloadWriter) WritePayload(payload ipc.Payload) error {
	meta := payload.Meta()
	defer meta.Release()
	p.buffers, p.size = p.buffers[:0], 0
	defer func() { clear(p.buffers) }()
	if err := payload.SerializeBody(p); err != nil {
		return err
	}
	if size := meta.Len() + p.size; size > MaxMessage && p.batch != nil && p.batch.NumRows() > 1 && isRecordBatch(meta) {
		p.refused = size
		return nil
	}
	return p.stream.SendMsg(&encoded{p.frame(meta.Bytes())})
}

func isRecordBatch(meta *memory.Buffer) bool {
	message := ipc.NewMessage(meta, memory.NewBufferBytes(nil))
	defer message.Release()
	return message.Type() == ipc.MessageRecordBatch
}

func (p *payloadWriter) frame(header []byte) mem.BufferSlice {
	copied := len(header) + 32
	for _, buffer := range p.buffers {
		if len(buffer) < lendFrom {
			copied += len(buffer)
		}
	}
	run := protowire.AppendTag(make([]byte, 0, copied), headerField, protowire.BytesType)
	run = protowire.AppendBytes(run, header)
	if p.size > 0 {
		run = protowire.AppendTag(run, bodyField, protowire.BytesType)
		run = protowire.AppendVarint(run, uint64(p.size))
	}
	var pieces mem.BufferSlice
	var lent *loan
	for _, buffer := range p.buffers {
		if len(buffer) < lendFrom {
			run = append(run, buffer...)
			continue
		}
		if len(run) > 0 {
			pieces = append(pieces, mem.SliceBuffer(run))
			run = run[len(run):]
		}
		if lent == nil {
			p.batch.Retain()
			lent = &loan{batch: p.batch}
		}
		pieces = append(pieces, lent.lend(buffer))
	}
	if len(run) > 0 {
		pieces = append(pieces, mem.SliceBuffer(run))
	}
	return pieces
}

// loan keeps a batch alive until gRPC, which reads buffers after SendMsg has
// returned, has put the last of them back.
type loan struct {
	batch arrow.RecordBatch
	out   atomic.Int32
}

func (l *loan) lend(buffer []byte) mem.Buffer {
	l.out.Add(1)
	return mem.NewBuffer(&buffer, l)
}

func (l *loan) Put(*[]byte) {
	if l.out.Add(-1) == 0 {
		l.batch.Release()
	}
}

// Get completes mem.BufferPool.
func (l *loan) Get(size int) *[]byte {
	buffer := make([]byte, size)
	return &buffer
}
