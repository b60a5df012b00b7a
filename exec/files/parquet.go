package files

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/errs"
)

// parquetFile reads one file a page at a time, however large its row groups are.
type parquetFile struct {
	name string
	file File
	rows pqarrow.RecordReader
}

func readParquet(ctx context.Context, sources []Source) (batch.Stream, error) {
	var schema *arrow.Schema
	for _, source := range sources {
		p, err := openParquet(ctx, source)
		if err != nil {
			return nil, err
		}
		own := withoutParquetMetadata(p.rows.Schema())
		p.close()
		if schema == nil {
			schema = own
		} else if schema, err = joinSchemas(schema, own); err != nil {
			return nil, errs.New(errs.Invalid, "%s does not have the columns of %s: %w; import it by itself", source.Name, sources[0].Name, err)
		}
	}
	var current *parquetFile
	next := func(ctx context.Context) (_ arrow.RecordBatch, err error) {
		for ; len(sources) > 0; sources, current = sources[1:], nil {
			if current == nil {
				if current, err = openParquet(ctx, sources[0]); err != nil {
					return nil, err
				}
			}
			if rows, err := current.next(schema); err != io.EOF {
				return rows, err
			}
			current.close()
		}
		return nil, io.EOF
	}
	return batch.Split(batch.FromFunc(schema, next, func() error {
		if current != nil {
			current.close()
		}
		return nil
	}), batch.MaxRows, batch.TargetBytes), nil
}

func openParquet(ctx context.Context, source Source) (*parquetFile, error) {
	f, err := source.Open()
	if err != nil {
		return nil, err
	}
	p := &parquetFile{name: source.Name, file: f}
	if err := p.start(context.WithoutCancel(ctx)); err != nil { // the stream checks each call's own context
		f.Close()
		return nil, p.blame(err)
	}
	return p, nil
}

func (p *parquetFile) start(ctx context.Context) (err error) {
	defer errs.Recover(&err)
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled, properties.BufferSize = true, 64<<10
	stored, err := file.NewParquetReader(p.file, file.WithReadProps(properties))
	if err != nil {
		return err
	}
	rowBytes := int64(1)
	for i := range stored.NumRowGroups() {
		group := stored.MetaData().RowGroup(i)
		rowBytes = max(rowBytes, group.TotalByteSize()/max(group.NumRows(), 1))
	}
	batchRows := min(max(batch.TargetBytes/rowBytes, 1), batch.MaxRows)
	reader, err := pqarrow.NewFileReader(stored, pqarrow.ArrowReadProperties{BatchSize: batchRows}, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	p.rows, err = reader.GetRecordReader(ctx, nil, nil)
	return err
}

func (p *parquetFile) blame(err error) error {
	return errs.New(errs.Invalid, "%s cannot be read as Parquet, and may be damaged or cut off: %v", p.name, err)
}

func (p *parquetFile) next(schema *arrow.Schema) (arrow.RecordBatch, error) {
	rows, err := p.read(schema)
	if err != nil && err != io.EOF {
		return nil, p.blame(err)
	}
	return rows, err
}

func (p *parquetFile) read(schema *arrow.Schema) (_ arrow.RecordBatch, err error) {
	defer errs.Recover(&err)
	rows, err := p.rows.Read()
	if err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, schema.NumFields())
	for i, field := range schema.Fields() {
		columns[i] = rows.Column(rows.Schema().FieldIndices(field.Name)[0])
	}
	return array.NewRecordBatch(schema, columns, rows.NumRows()), nil
}

func (p *parquetFile) close() {
	p.rows.Release()
	p.file.Close()
}

// withoutParquetMetadata drops what describes the file rather than its columns.
func withoutParquetMetadata(schema *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	for i := range fields {
		fields[i] = withoutFieldIDs(fields[i])
	}
	return arrow.NewSchema(fields, nil)
}

func withoutFieldIDs(field arrow.Field) arrow.Field {
	metadata := field.Metadata.ToMap()
	delete(metadata, "PARQUET:field_id")
	field.Metadata = arrow.MetadataFrom(metadata)
	switch t := field.Type.(type) {
	case *arrow.ListType:
		field.Type = arrow.ListOfField(asItem(t.ElemField()))
	case *arrow.LargeListType:
		field.Type = arrow.LargeListOfField(asItem(t.ElemField()))
	case *arrow.FixedSizeListType:
		field.Type = arrow.FixedSizeListOfField(t.Len(), asItem(t.ElemField()))
	case *arrow.StructType:
		field.Type = arrow.StructOf(withoutParquetMetadata(arrow.NewSchema(t.Fields(), nil)).Fields()...)
	}
	return field
}

func asItem(field arrow.Field) arrow.Field {
	field.Name = "item"
	return withoutFieldIDs(field)
}

// joinSchemas returns the first schema, if the second has the same columns in any order.
func joinSchemas(first, second *arrow.Schema) (*arrow.Schema, error) {
	fields := first.Fields()
	for _, field := range second.Fields() {
		at := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == field.Name })
		if at < 0 || !arrow.TypeEqual(fields[at].Type, field.Type) {
			return nil, errors.New("it has " + field.Name + " of type " + field.Type.String())
		}
		fields[at].Nullable = fields[at].Nullable || field.Nullable
	}
	for _, field := range fields {
		if !second.HasField(field.Name) {
			return nil, errors.New("it lacks " + field.Name)
		}
	}
	return arrow.NewSchema(fields, nil), nil
}
