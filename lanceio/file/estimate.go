package file

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/encoding"
)

// estimate returns the decoded size of the rows. lists is as for read.
func (n *node) estimate(ctx context.Context, rows Range, lists []bool) (int64, error) {
	dt := n.field.Arrow.Type
	bits, fixed := leastBits(dt)
	size := int64(min(float64(rows.Len())*bits/8, 1<<50))
	if !n.stored || fixed && !slices.Contains(lists, true) {
		return size, nil
	}
	if n.field.IsBlobV2() && n.reader != nil {
		return n.estimateBlobs(ctx, rows, lists)
	}
	if len(n.children) == 0 {
		var decoded int64
		err := n.eachPage(ctx, []Range{rows}, func(_ *source, page encoding.Page, within []Range) error {
			decoded += page.DecodedBytes(within[0])
			return nil
		})
		if err != nil {
			return 0, n.blame(err)
		}
		return max(size, decoded), nil
	}
	switch t, isFixedList := dt.(*arrow.FixedSizeListType); {
	case isFixedList:
		size, rows = 0, scale([]Range{rows}, int(t.Len()))[0]
	case !isList(dt):
		size = 0
	case n.reader != nil:
		leaf, err := n.collect(ctx, dt, []Range{rows}, nil)
		if err != nil {
			return 0, err
		}
		_, items := leaf.FinishList()
		if len(items) == 0 {
			return size, nil
		}
		rows = Range{Start: items[0].Start, End: items[len(items)-1].End}
	}
	lists = append(slices.Clip(lists), isList(dt))
	for i := range n.children {
		child, err := n.children[i].estimate(ctx, rows, lists)
		if err != nil {
			return 0, err
		}
		size += child
	}
	return size, nil
}

// leastBits returns the room that every value of a type takes, and whether none takes more.
func leastBits(dt arrow.DataType) (bits float64, fixed bool) {
	switch t := dt.(type) {
	case *arrow.NullType:
		return 0, true
	case *arrow.DictionaryType:
		return float64(t.BitWidth()), false
	case *arrow.FixedSizeListType:
		bits, fixed = leastBits(t.Elem())
		return bits * float64(t.Len()), fixed
	case *arrow.StructType:
		fixed = true
		for i := range t.NumFields() {
			fieldBits, fieldFixed := leastBits(t.Field(i).Type)
			bits, fixed = bits+fieldBits, fixed && fieldFixed
		}
		return bits, fixed
	case arrow.FixedWidthDataType:
		return float64(t.BitWidth()), true
	}
	return 32, false
}
