package file

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/encoding"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/schema"
	"github.com/javelin/javelin/pb/file2pb"
	"github.com/javelin/javelin/pb/filepb"
)

const (
	bufferAlignment = 64
	// pageBytes is how much of a column is collected before it is encoded.
	pageBytes = 8 << 20
	// maxHeldBytes bounds what all columns together collect.
	maxHeldBytes = 32 << 20
	// pieceBytes is how much of a batch is taken between looks at those two bounds.
	pieceBytes = 1 << 20
)

// ParseVersion returns the version that a manifest's data format names.
func ParseVersion(name string) (Version, error) {
	for v := V0_1; v <= V2_2; v++ {
		if v.String() == name {
			return v, nil
		}
	}
	return 0, errs.New(errs.Unsupported, "file version %q is not supported; use 2.0, 2.1 or 2.2", name)
}

// Numbers returns the version as a manifest records it for a data file.
func (v Version) Numbers() (major, minor uint32) {
	if v == V0_1 {
		return 0, 2
	}
	return 2, uint32(v - V2_0)
}

// Written describes a finished file.
type Written struct {
	Rows, Size int64
	// FieldIDs lists the fields that have a column, and ColumnIndices their columns.
	FieldIDs, ColumnIndices []int32
}

// Writer writes one file in bounded memory. It is for one goroutine and starts
// none, so an unfinished one is simply dropped. Its first error is final.
type Writer struct {
	out      *bufio.Writer
	offset   int64
	version  Version
	schema   *schema.Schema
	metadata map[string][]byte
	columns  []*columnWriter
	// globals starts with a place for the schema.
	globals   []encoding.Extent
	rows      int64
	pageBytes int
	err       error
}

// NewWriter starts a file of version 2.0 or later. It refuses a schema that the version cannot hold.
func NewWriter(out io.Writer, s *schema.Schema, version Version) (*Writer, error) {
	if version < V2_0 || version > V2_2 {
		return nil, errs.New(errs.Unsupported, "file version %s cannot be written; use 2.0, 2.1 or 2.2", version)
	}
	w := &Writer{
		out: bufio.NewWriterSize(out, 64<<10), version: version, schema: s,
		metadata: map[string][]byte{}, globals: make([]encoding.Extent, 1), pageBytes: pageBytes,
	}
	_, metadata := s.Proto()
	maps.Copy(w.metadata, metadata)
	for position, field := range s.Fields {
		if err := w.addColumns(position, field, encoding.ColumnSpec{Minor: int(version - V2_0)}); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// Write adds a batch whose columns are the schema's, in order. Text, bytes and
// lists may come in any of their Arrow forms. The batch is not kept.
func (w *Writer) Write(rows arrow.RecordBatch) error {
	if w.err == nil {
		w.err = w.write(rows)
	}
	return w.err
}

func (w *Writer) write(rows arrow.RecordBatch) (err error) {
	defer errs.Recover(&err)
	if err := checkBatch(rows, w.schema); err != nil {
		return err
	}
	n := int(rows.NumRows())
	step := max(1, n/int(1+batch.Size(rows)/pieceBytes))
	for from := 0; from < n; from += step {
		for _, c := range w.columns {
			if err := c.Append(rows.Column(c.position).Data(), from, min(from+step, n)); err != nil {
				return err
			}
			if c.HeldBytes() >= w.pageBytes {
				if err := c.flush(); err != nil {
					return err
				}
			}
		}
		if err := w.relieve(); err != nil {
			return err
		}
	}
	w.rows += int64(n)
	return nil
}

// relieve writes early pages of the fullest columns while too much is held.
func (w *Writer) relieve() error {
	held := 0
	for _, c := range w.columns {
		held += c.footprint()
	}
	if held <= maxHeldBytes {
		return nil
	}
	fullest := slices.SortedStableFunc(slices.Values(w.columns), func(a, b *columnWriter) int { return b.footprint() - a.footprint() })
	for ; held > maxHeldBytes*3/4; fullest = fullest[1:] {
		c := fullest[0]
		held -= c.footprint()
		if err := c.Flush(); err != nil {
			return err
		}
		c.Shrink()
		c.kept = 0
	}
	return nil
}

// Rows returns the number of rows written so far.
func (w *Writer) Rows() int64 { return w.rows }

// Size returns the bytes written so far, plus those that await encoding.
func (w *Writer) Size() int64 {
	size := w.offset
	for _, c := range w.columns {
		size += int64(c.HeldBytes())
	}
	return size
}

// SetMetadata sets a key of the schema's metadata in this file.
func (w *Writer) SetMetadata(key, value string) { w.metadata[key] = []byte(value) }

// AddGlobalBuffer writes a buffer that belongs to no column and returns its
// index, from 1 on. Those added after the last rows are read with the footer.
func (w *Writer) AddGlobalBuffer(data []byte) (int, error) {
	if w.err == nil {
		w.err = w.eachColumn((*columnWriter).flush)
	}
	if w.err == nil {
		var extent encoding.Extent
		extent, w.err = w.writeBuffer(data)
		w.globals = append(w.globals, extent)
	}
	return len(w.globals) - 1, w.err
}

// Finish writes the rest of the file. Committing or closing the output is left to the caller.
func (w *Writer) Finish() (Written, error) {
	if w.err == nil {
		w.err = w.eachColumn((*columnWriter).Finish)
	}
	if w.err == nil {
		w.err = w.writeTail()
	}
	if w.err != nil {
		return Written{}, w.err
	}
	w.err = errs.New(errs.Internal, "the file is already finished")
	written := Written{Rows: w.rows, Size: w.offset}
	for i, c := range w.columns {
		written.FieldIDs, written.ColumnIndices = append(written.FieldIDs, c.fieldID), append(written.ColumnIndices, int32(i))
	}
	return written, nil
}

func (w *Writer) eachColumn(do func(*columnWriter) error) (err error) {
	defer errs.Recover(&err)
	for _, c := range w.columns {
		if err := do(c); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) put(data []byte) (encoding.Extent, error) {
	extent := encoding.Extent{Off: w.offset, Len: int64(len(data))}
	w.offset += extent.Len
	_, err := w.out.Write(data)
	return extent, err
}

func (w *Writer) writeBuffer(data []byte) (encoding.Extent, error) {
	var padding [bufferAlignment]byte
	if _, err := w.put(padding[:-w.offset&(bufferAlignment-1)]); err != nil {
		return encoding.Extent{}, err
	}
	return w.put(data)
}

func (w *Writer) writeTail() error {
	fields, _ := w.schema.Proto()
	descriptor, err := proto.MarshalOptions{Deterministic: true}.Marshal(
		&filepb.FileDescriptor{Schema: &filepb.Schema{Fields: fields, Metadata: w.metadata}, Length: uint64(w.rows)})
	if err != nil {
		return errs.New(errs.Invalid, "the schema cannot be stored: %w", err)
	}
	if w.globals[0], err = w.writeBuffer(descriptor); err != nil {
		return err
	}
	columnsAt, columns := w.offset, make([]encoding.Extent, len(w.columns))
	for i, c := range w.columns {
		own, err := c.ColumnEncoding()
		stored, marshalErr := proto.Marshal(&file2pb.ColumnMetadata{Encoding: directEncoding(own), Pages: c.pages})
		if err = cmp.Or(err, marshalErr); err == nil {
			columns[i], err = w.put(stored)
		}
		if err != nil {
			return err
		}
	}
	le := binary.LittleEndian
	var tail []byte
	for _, extent := range slices.Concat(columns, w.globals) {
		tail = le.AppendUint64(le.AppendUint64(tail, uint64(extent.Off)), uint64(extent.Len))
	}
	for _, offset := range []int64{columnsAt, w.offset, w.offset + 16*int64(len(columns))} {
		tail = le.AppendUint64(tail, uint64(offset))
	}
	tail = le.AppendUint32(le.AppendUint32(tail, uint32(len(w.globals))), uint32(len(columns)))
	major, minor := w.version.Numbers()
	if w.version == V2_0 {
		major, minor = 0, 3
	}
	tail = le.AppendUint16(le.AppendUint16(tail, uint16(major)), uint16(minor))
	if _, err := w.put(append(tail, magic...)); err != nil {
		return err
	}
	return w.out.Flush()
}
