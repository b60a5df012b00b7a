package shell

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/javelin/javelin/internal/render"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/errs"
)

// Format is a way to print rows.
type Format string

const (
	Table Format = "table" // aligned for people, with long lists shortened
	CSV   Format = "csv"   // with a header; NULL is an empty field, and empty text is ""
	JSON  Format = "json"  // an array, with one object a line
	Arrow Format = "arrow" // an IPC stream
)

// ParseFormat reads the name of a format.
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(name)); format {
	case Table, CSV, JSON, Arrow:
		return format, nil
	}
	return "", errs.New(errs.Invalid, "the format must be table, csv, json or arrow, not %q", name)
}

// A printer writes one result. Write errors stick to its bufio.Writer.
type printer interface {
	print(arrow.RecordBatch) error
	finish() error
}

// write prints and closes a stream. It leaves a failed result unfinished, so
// that no reader takes it for a whole one.
func (f Format) write(ctx context.Context, w io.Writer, rows batch.Stream) error {
	if f != Arrow {
		rows = spellUUIDs(rows)
	}
	out := bufio.NewWriterSize(w, 64<<10)
	p := f.printer(out, rows.Schema())
	err := batch.ForEach(ctx, rows, func(b arrow.RecordBatch) error {
		if err := p.print(b); err != nil {
			return err
		}
		return out.Flush()
	})
	if err != nil {
		return err
	}
	if err := p.finish(); err != nil {
		return err
	}
	return out.Flush()
}

func (f Format) printer(out *bufio.Writer, schema *arrow.Schema) printer {
	switch f {
	case CSV:
		return newCSVPrinter(out, schema)
	case JSON:
		return &jsonPrinter{out: out}
	case Arrow:
		return arrowPrinter{ipc.NewWriter(out, ipc.WithSchema(schema))}
	}
	return newTablePrinter(out, schema)
}

type arrowPrinter struct{ writer *ipc.Writer }

func (p arrowPrinter) print(b arrow.RecordBatch) error { return p.writer.Write(b) }
func (p arrowPrinter) finish() error                   { return p.writer.Close() }

type csvPrinter struct {
	out  *bufio.Writer
	text []byte
}

func newCSVPrinter(out *bufio.Writer, schema *arrow.Schema) *csvPrinter {
	p := &csvPrinter{out: out}
	for c, field := range schema.Fields() {
		if c > 0 {
			out.WriteByte(',')
		}
		p.field([]byte(field.Name))
	}
	out.WriteByte('\n')
	return p
}

func (p *csvPrinter) print(b arrow.RecordBatch) error {
	for row := range int(b.NumRows()) {
		for c, column := range b.Columns() {
			if c > 0 {
				p.out.WriteByte(',')
			}
			if !render.IsNull(column, row) {
				p.text = render.AppendText(p.text[:0], column, row)
				p.field(p.text)
			}
		}
		p.out.WriteByte('\n')
	}
	return nil
}

func (p *csvPrinter) field(text []byte) {
	if len(text) > 0 && !bytes.ContainsAny(text, ",\"\r\n") {
		p.out.Write(text)
		return
	}
	p.out.WriteByte('"')
	p.out.Write(bytes.ReplaceAll(text, []byte(`"`), []byte(`""`)))
	p.out.WriteByte('"')
}

func (p *csvPrinter) finish() error { return nil }

type jsonPrinter struct {
	out     *bufio.Writer
	line    []byte
	started bool
}

func (p *jsonPrinter) print(b arrow.RecordBatch) error {
	for row := range int(b.NumRows()) {
		opening := ",\n {"
		if !p.started {
			opening, p.started = "[{", true
		}
		p.line = append(p.line[:0], opening...)
		for c, column := range b.Columns() {
			if c > 0 {
				p.line = append(p.line, ", "...)
			}
			p.line = append(render.AppendQuoted(p.line, b.ColumnName(c)), ": "...)
			p.line = render.AppendJSON(p.line, column, row)
		}
		p.out.Write(append(p.line, '}'))
	}
	return nil
}

func (p *jsonPrinter) finish() error {
	if !p.started {
		p.out.WriteByte('[')
	}
	_, err := p.out.WriteString("]\n")
	return err
}
