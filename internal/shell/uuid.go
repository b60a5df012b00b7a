package shell

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/lanceio/batch"
)

// spellUUIDs turns UUID columns into text.
func spellUUIDs(rows batch.Stream) batch.Stream {
	fields := rows.Schema().Fields()
	var uuids []int
	for c, field := range fields {
		if _, ok := field.Type.(*extensions.UUIDType); ok {
			fields[c], uuids = arrow.Field{Name: field.Name, Type: arrow.BinaryTypes.String, Nullable: true}, append(uuids, c)
		}
	}
	if len(uuids) == 0 {
		return rows
	}
	schema := arrow.NewSchema(fields, nil)
	return batch.Map(rows, schema, func(_ context.Context, b arrow.RecordBatch) (arrow.RecordBatch, error) {
		columns := append([]arrow.Array(nil), b.Columns()...)
		for _, c := range uuids {
			columns[c] = uuidTexts(columns[c].(*extensions.UUIDArray))
			defer columns[c].Release()
		}
		return array.NewRecordBatch(schema, columns, b.NumRows()), nil
	})
}

func uuidTexts(uuids *extensions.UUIDArray) arrow.Array {
	texts := array.NewStringBuilder(memory.DefaultAllocator)
	defer texts.Release()
	for i := range uuids.Len() {
		if uuids.IsNull(i) {
			texts.AppendNull()
			continue
		}
		texts.Append(uuids.Value(i).String())
	}
	return texts.NewArray()
}
