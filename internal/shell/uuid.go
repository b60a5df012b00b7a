package shell

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/lanceio/batch"
)

// spellUUIDs turns UUID columns into text. It goes by their metadata, because
// registering the extension type would change how a server in this process decodes uploads.
func spellUUIDs(rows batch.Stream) batch.Stream {
	fields := rows.Schema().Fields()
	var uuids []int
	for c, field := range fields {
		name, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
		if name == "arrow.uuid" && arrow.TypeEqual(field.Type, &arrow.FixedSizeBinaryType{ByteWidth: 16}) {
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
			columns[c] = uuidTexts(columns[c].(*array.FixedSizeBinary))
			defer columns[c].Release()
		}
		return array.NewRecordBatch(schema, columns, b.NumRows()), nil
	})
}

func uuidTexts(uuids *array.FixedSizeBinary) arrow.Array {
	texts := array.NewStringBuilder(memory.DefaultAllocator)
	defer texts.Release()
	for i := range uuids.Len() {
		if uuids.IsNull(i) {
			texts.AppendNull()
			continue
		}
		u := uuids.Value(i)
		texts.Append(fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:]))
	}
	return texts.NewArray()
}
