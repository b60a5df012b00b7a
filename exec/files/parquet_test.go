package files_test

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/javelin/javelin/lanceio/errs"
)

var damages = flag.Int("damages", 1500, "how many damaged Parquet files to read")

func parquetOf(t *testing.T, rows string, fields ...arrow.Field) string {
	t.Helper()
	table, err := array.TableFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), []string{rows})
	var out bytes.Buffer
	if err == nil {
		err = pqarrow.WriteTable(table, &out, 2, nil, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var (
	idField   = arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int64}
	nameField = arrow.Field{Name: "name", Type: arrow.BinaryTypes.String, Nullable: true}
)

func TestParquetFilesAreJoinedByName(t *testing.T) {
	first := parquetOf(t, `[{"id": 1, "name": "a"}]`, idField, nameField)
	got, err := read(t.Context(), nil, "", first, parquetOf(t, `[{"id": 2}]`, nameField, idField))
	if want := "id:int64|name:utf8|\n1|\"a\"|\n2|null|"; got != want || err != nil {
		t.Errorf("got %s: %v", got, err)
	}
	if _, err := read(t.Context(), nil, "", first, parquetOf(t, `[{"id": 2}]`, idField)); !errs.Is(err, errs.Invalid) || !strings.Contains(err.Error(), "lacks name") {
		t.Errorf("with a column missing: %v", err)
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestDamagedParquetGivesAnErrorOrAllItsRows(t *testing.T) {
	point := arrow.StructOf(idField, arrow.Field{Name: "tags", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true})
	whole := parquetOf(t, `[{"name": "a", "point": {"id": 1, "tags": ["x", null]}}, {}, {"name": "b", "point": {"id": 2}}]`,
		nameField, arrow.Field{Name: "point", Type: point, Nullable: true})
	random := rand.New(rand.NewPCG(1, 2))
	for i := range *damages {
		content := []byte(whole)
		at := 5 + random.IntN(len(content)-10)
		switch i % 3 {
		case 0:
			content[at] = byte(random.Uint32())
		case 1:
			content[at] = 'A' + byte(random.IntN(26)) // stays within the base64 of the Arrow schema
		default:
			copy(content[at:], "\xfe\xff\xff\xff\x07")
		}
		before := allocated()
		got, err := read(t.Context(), nil, "", string(content))
		if err != nil && !errs.Is(err, errs.Invalid) || err == nil && strings.Count(got, "|\n") != 3 {
			t.Errorf("damage %d at %d: got %q: %v", i, at, got, err)
		}
		if grown := allocated() - before; grown > 600<<20 {
			t.Errorf("damage %d at %d of %d: allocated %d MiB", i, at, len(whole), grown>>20)
		}
	}
}
