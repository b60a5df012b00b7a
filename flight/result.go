package flight

import (
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/flight/internal/wire"
	"github.com/javelin/javelin/internal/engine"
)

var compressions = map[string][]ipc.Option{"none": nil, "lz4": {ipc.WithLZ4()}, "zstd": {ipc.WithZstd()}}

// resultFormat is how one client wants its results. Every schema that the
// client sees comes from here, so that prepare, FlightInfo and stream agree.
type resultFormat struct {
	settings settings
	annotate bool // with Flight SQL's column metadata
}

func mapFields(schema *arrow.Schema, change func(arrow.Field) arrow.Field) *arrow.Schema {
	fields, metadata := schema.Fields(), schema.Metadata()
	for i, field := range fields {
		fields[i] = change(field)
	}
	return arrow.NewSchema(fields, &metadata)
}

func (f resultFormat) schema(schema *arrow.Schema) *arrow.Schema {
	schema = f.compat().schema(schema)
	if !f.annotate {
		return schema
	}
	return mapFields(schema, func(field arrow.Field) arrow.Field { return annotate(field, true) })
}

// tableSchema is a table's schema as GetTables gives it.
func (f resultFormat) tableSchema(table engine.TableName, schema *arrow.Schema, readOnly bool) *arrow.Schema {
	return mapFields(f.compat().schema(schema), func(field arrow.Field) arrow.Field {
		return annotate(field, readOnly,
			flightsql.CatalogNameKey, engine.Catalog, flightsql.SchemaNameKey, table.Schema, flightsql.TableNameKey, table.Name)
	})
}

// annotate adds Flight SQL's column metadata, and further pairs of key and value.
func annotate(field arrow.Field, readOnly bool, pairs ...string) arrow.Field {
	flag := func(set bool) string {
		if set {
			return "1"
		}
		return "0"
	}
	name := expr.TypeName(field.Type)
	pairs = append(pairs,
		flightsql.TypeNameKey, name,
		flightsql.IsReadOnlyKey, flag(readOnly),
		flightsql.IsSearchableKey, flag(true),
		flightsql.IsCaseSensitiveKey, flag(name == "VARCHAR"),
		flightsql.IsAutoIncrementKey, flag(false))
	if decimal, ok := field.Type.(arrow.DecimalType); ok {
		pairs = append(pairs,
			flightsql.PrecisionKey, strconv.Itoa(int(decimal.GetPrecision())),
			flightsql.ScaleKey, strconv.Itoa(int(decimal.GetScale())))
	} else if i := slices.IndexFunc(sqlTypes, func(t sqlType) bool { return t.name == name }); i >= 0 && sqlTypes[i].radix != 0 {
		pairs = append(pairs, flightsql.PrecisionKey, strconv.Itoa(int(sqlTypes[i].size)), flightsql.ScaleKey, "0")
	}
	kept := withoutKeys(field.Metadata, "ARROW:FLIGHT:SQL:")
	keys, values := kept.Keys(), kept.Values()
	for pair := range slices.Chunk(pairs, 2) {
		keys, values = append(keys, pair[0]), append(values, pair[1])
	}
	field.Metadata = arrow.NewMetadata(keys, values)
	return field
}

// resultSender sends batches in a client's format.
type resultSender struct {
	sender *wire.Sender
	schema *arrow.Schema
	compat compatMode
}

func (f resultFormat) newSender(stream grpc.ServerStream, schema *arrow.Schema) resultSender {
	schema = f.schema(schema)
	options := slices.Clone(compressions[f.settings[compressionSetting]])
	return resultSender{wire.NewSender(stream, schema, options...), schema, f.compat()}
}

func (s resultSender) send(b arrow.RecordBatch) error {
	converted, err := s.compat.convert(b, s.schema)
	if err != nil {
		return err
	}
	defer converted.Release()
	return s.sender.Send(converted)
}

func (s resultSender) finish() error { return s.sender.Finish() }
