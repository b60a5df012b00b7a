package dataset

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// dictionaryValues holds what one file has seen in each dictionary with 8- or
// 16-bit indices. Readers make one dictionary of the rows that they read at
// once, so they fail on a file with more values than those indices can number.
type dictionaryValues []map[string]struct{}

// add notes the values of a batch, and reports whether all still fit.
func (seen *dictionaryValues) add(b arrow.RecordBatch) bool {
	fits, next := true, 0
	var visit func(arrow.ArrayData)
	visit = func(data arrow.ArrayData) {
		for _, child := range data.Children() {
			visit(child)
		}
		room := narrowDictionaryRoom(data.DataType())
		if room == 0 {
			return
		}
		if next == len(*seen) {
			*seen = append(*seen, map[string]struct{}{})
		}
		known, values := (*seen)[next], array.MakeFromData(data.Dictionary())
		defer values.Release()
		next++
		for i := range min(values.Len(), room) {
			value := values.ValueStr(i)
			if _, ok := known[value]; !ok {
				known[strings.Clone(value)] = struct{}{}
			}
		}
		fits = fits && len(known) <= room
	}
	for _, column := range b.Columns() {
		visit(column.Data())
	}
	return fits
}

// narrowDictionaryRoom is how many values t can number, or 0 if t is not such a dictionary.
func narrowDictionaryRoom(t arrow.DataType) int {
	if extension, ok := t.(arrow.ExtensionType); ok {
		t = extension.StorageType()
	}
	dictionary, ok := t.(*arrow.DictionaryType)
	if !ok || dictionary.BitWidth() > 16 {
		return 0
	}
	if arrow.IsSignedInteger(dictionary.IndexType.ID()) {
		return 1 << (dictionary.BitWidth() - 1)
	}
	return 1 << dictionary.BitWidth()
}
