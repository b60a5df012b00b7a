package files

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/errs"
)

// parquetFile reads one file a page at a time, however large its row groups are.
type parquetFile struct {
	name                string
	file                File
	schema              *arrow.Schema
	columns             []*pqarrow.ColumnReader
	batchRows, rowsLeft int64
}

func readParquet(ctx context.Context, sources []Source) (batch.Stream, error) {
	var schema *arrow.Schema
	for _, source := range sources {
		p, err := openParquet(ctx, source)
		if err != nil {
			return nil, err
		}
		own := withoutParquetMetadata(p.schema)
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
	if err := checkFooter(ctx, p.file); err != nil {
		return err
	}
	allocator := boundedAllocator{memory.NewGoAllocator()}
	properties := parquet.NewReaderProperties(allocator)
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = maxParquetBuffer, maxParquetBuffer
	properties.BufferedStreamEnabled, properties.BufferSize = true, 64<<10
	stored, err := file.NewParquetReader(p.file, file.WithReadProps(properties))
	if err == nil {
		err = checkArrowSchema(stored.MetaData().KeyValueMetadata().FindValue("ARROW:schema"))
	}
	if err != nil {
		return err
	}
	rowBytes, groups, leaves := int64(1), make([]int, stored.NumRowGroups()), map[int]bool{}
	for i := range groups {
		group := stored.MetaData().RowGroup(i)
		groups[i], p.rowsLeft, rowBytes = i, p.rowsLeft+group.NumRows(), max(rowBytes, group.TotalByteSize()/max(group.NumRows(), 1))
	}
	if p.rowsLeft != stored.NumRows() {
		return errRowCount
	}
	for i := range stored.MetaData().Schema.NumColumns() {
		leaves[i] = true
	}
	p.batchRows = min(max(batch.TargetBytes/rowBytes, 1), batch.MaxRows)
	reader, err := pqarrow.NewFileReader(stored, pqarrow.ArrowReadProperties{BatchSize: p.batchRows}, allocator)
	if err != nil {
		return err
	}
	// Its record reader would open the columns in goroutines whose panics nobody recovers.
	fields := make([]arrow.Field, len(reader.Manifest.Fields))
	for i := range fields {
		restoreText(&reader.Manifest.Fields[i], stored.MetaData().Schema)
		column, err := reader.GetFieldReader(ctx, i, leaves, groups)
		if err != nil {
			return err
		}
		p.columns, fields[i] = append(p.columns, column), *column.Field()
	}
	p.schema = arrow.NewSchema(fields, nil)
	return nil
}

// restoreText corrects JSON and enum columns, which arrow-go takes for bytes.
func restoreText(node *pqarrow.SchemaField, stored *parquetschema.Schema) (changed bool) {
	field := node.Field
	if field.Type.ID() == arrow.BINARY {
		switch stored.Column(node.ColIndex).LogicalType().(type) {
		case parquetschema.JSONLogicalType:
			field.Type, field.Metadata = arrow.BinaryTypes.String, arrow.NewMetadata([]string{extensionKey}, []string{jsonExtension})
		case parquetschema.EnumLogicalType:
			field.Type = arrow.BinaryTypes.String
		}
		return field.Type.ID() != arrow.BINARY
	}
	children := make([]arrow.Field, len(node.Children))
	for i := range children {
		changed = restoreText(&node.Children[i], stored) || changed
		children[i] = *node.Children[i].Field
	}
	switch id := field.Type.ID(); {
	case !changed:
	case id == arrow.STRUCT:
		field.Type = arrow.StructOf(children...)
	case id == arrow.MAP:
		entry := children[0].Type.(*arrow.StructType)
		field.Type = arrow.MapOfFields(entry.Field(0), entry.Field(1))
	default:
		field.Type = arrow.ListOfField(children[0])
	}
	return changed
}

var errRowCount = errors.New("its parts disagree on the number of rows")

func (p *parquetFile) blame(err error) error {
	cause := strings.TrimPrefix(err.Error(), "internal error: ") // the library panics at some damage
	return errs.New(errs.Invalid, "%s cannot be read as Parquet, and may be damaged or cut off: %s", p.name, cause)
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
	rows := min(p.batchRows, p.rowsLeft)
	if rows <= 0 {
		return nil, io.EOF
	}
	p.rowsLeft -= rows
	columns := make([]arrow.Array, schema.NumFields())
	for i, field := range schema.Fields() {
		chunks, err := p.columns[p.schema.FieldIndices(field.Name)[0]].NextBatch(rows)
		switch {
		case err == io.EOF || err == nil && int64(chunks.Len()) != rows:
			return nil, errRowCount
		case err != nil:
			return nil, err
		}
		for _, chunk := range chunks.Chunks() {
			if err := array.ValidateFull(chunk); err != nil {
				return nil, err
			}
		}
		if columns[i], err = batch.Concat(chunks.Chunks()); err != nil {
			return nil, err
		}
	}
	return batch.New(schema, columns, int(rows)), nil
}

// close leaves the readers' memory to the garbage collector.
func (p *parquetFile) close() { p.file.Close() }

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
