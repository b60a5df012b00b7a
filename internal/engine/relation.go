package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/planner/logical"
)

var (
	textType = arrow.BinaryTypes.String
	intType  = arrow.PrimitiveTypes.Int32
)

// columnsOf returns nullable columns of one type.
func columnsOf(t arrow.DataType, names ...string) []arrow.Field {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		fields[i] = arrow.Field{Name: name, Type: t, Nullable: true}
	}
	return fields
}

// addRow takes one value for each column: nil, a bool, an integer, a string, a
// time.Time, or for a list or struct a []any of these.
type addRow func(values ...any)

// relationOf returns a small relation whose rows fill adds when it is read.
func relationOf(fields []arrow.Field, fill func(context.Context, addRow) error) *logical.Relation {
	schema := arrow.NewSchema(fields, nil)
	return &logical.Relation{Schema: schema, Open: func(ctx context.Context) (batch.Stream, error) {
		builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
		defer builder.Release()
		err := fill(ctx, func(values ...any) {
			for i, value := range values {
				appendValue(builder.Field(i), value)
			}
		})
		if err != nil {
			return nil, err
		}
		rows := builder.NewRecordBatch()
		defer rows.Release()
		return batch.Split(batch.FromBatches(schema, rows), batch.MaxRows, batch.TargetBytes), nil
	}}
}

func appendValue(builder array.Builder, value any) {
	if value == nil {
		builder.AppendNull()
		return
	}
	switch builder := builder.(type) {
	case *array.StringBuilder:
		builder.Append(value.(string))
	case *array.TimestampBuilder:
		builder.AppendTime(value.(time.Time))
	case *array.ListBuilder:
		builder.Append(true)
		for _, item := range value.([]any) {
			appendValue(builder.ValueBuilder(), item)
		}
	case *array.StructBuilder:
		builder.Append(true)
		for i, member := range value.([]any) {
			appendValue(builder.FieldBuilder(i), member)
		}
	default:
		if err := builder.AppendValueFromString(fmt.Sprint(value)); err != nil {
			panic(err)
		}
	}
}
