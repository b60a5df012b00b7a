package text

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/schema"
)

func textRows(texts ...string) arrow.RecordBatch {
	columns := arrow.NewSchema([]arrow.Field{{Type: arrow.PrimitiveTypes.Uint64}, {Type: arrow.BinaryTypes.String}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, columns)
	for id, text := range texts {
		builder.Field(0).(*array.Uint64Builder).Append(uint64(id))
		builder.Field(1).(*array.StringBuilder).Append(text)
	}
	return builder.NewRecordBatch()
}

func TestNgramsStopAtTheMemoryLimit(t *testing.T) {
	const limit = 1 << 20
	p := defaultParams()
	p.Tokenizer, p.MaxNgramLength = "ngram", 20
	ngrams, err := newAnalyzer(p)
	check(t, err)
	var text strings.Builder
	for i := range 2000 {
		fmt.Fprint(&text, i)
	}

	c := newCollector(budget.WithPool(t.Context(), budget.NewPool(limit)), ngrams, false)
	if err := c.add(textRows(text.String()), &schema.Field{}, nil); !errs.Is(err, errs.Exhausted) {
		t.Fatalf("got %v, want the memory to run out", err)
	}
	if held := len(c.terms) * bytesPerWord; held > limit+chargeStep {
		t.Errorf("terms took %d bytes before the limit of %d stopped them", held, limit)
	}
}
