package file

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/encoding"
)

// read returns the node's array for the rows.
//
// From 2.1 on only leaves have columns, all counted in top-level rows, and each
// leaf's levels describe the fields above it. lists says which of those are
// lists, and the layers returned are what the leaf knows of them. Before 2.1
// every field has a column, and that of a list counts rows of the next.
//
// slots is the length of the array if it turns out that no file holds the field.
func (n *node) read(ctx context.Context, rows []Range, lists []bool, slots int64) (arrow.ArrayData, []encoding.Layer, error) {
	switch {
	case !n.stored:
		return batch.Nulls(n.field.Arrow.Type, int(slots)).Data(), nil, nil
	case len(n.children) == 0:
		return n.readWhole(ctx, rows, lists)
	case n.reader != nil && isList(n.field.Arrow.Type):
		data, err := n.readOffsetsAndItems(ctx, rows)
		return data, nil, err
	}
	return n.readChildren(ctx, rows, lists)
}

func isList(dt arrow.DataType) bool {
	return dt.ID() == arrow.LIST || dt.ID() == arrow.LARGE_LIST || dt.ID() == arrow.MAP
}

func (n *node) collect(ctx context.Context, dt arrow.DataType, rows []Range, lists []bool) (*encoding.Leaf, error) {
	leaf, err := encoding.NewLeaf(dt, lists, int(countRows(rows)))
	if err == nil {
		err = n.eachPage(ctx, rows, func(src *source, page encoding.Page, within []Range) error {
			return page.Read(src, within, leaf)
		})
	}
	if err != nil {
		return nil, n.blame(err)
	}
	return leaf, nil
}

func (n *node) readWhole(ctx context.Context, rows []Range, lists []bool) (arrow.ArrayData, []encoding.Layer, error) {
	if n.reader.meta.Version <= V2_0 {
		lists = nil
	}
	leaf, err := n.collect(ctx, n.field.Arrow.Type, rows, lists)
	if err != nil {
		return nil, nil, err
	}
	data, err := leaf.Finish()
	if err != nil {
		return nil, nil, n.blame(err)
	}
	return data, leaf.Layers(), nil
}

func (n *node) readOffsetsAndItems(ctx context.Context, rows []Range) (arrow.ArrayData, error) {
	leaf, err := n.collect(ctx, n.field.Arrow.Type, rows, nil)
	if err != nil {
		return nil, err
	}
	layer, itemRows := leaf.FinishList()
	items, _, err := n.children[0].read(ctx, itemRows, nil, int64(layer.ChildLen()))
	if err != nil {
		return nil, err
	}
	return n.wrap(layer, []arrow.ArrayData{items})
}

func (n *node) readChildren(ctx context.Context, rows []Range, lists []bool) (arrow.ArrayData, []encoding.Layer, error) {
	dt, dim := n.field.Arrow.Type, 1
	if fixed, ok := dt.(*arrow.FixedSizeListType); ok {
		dim = int(fixed.Len())
		rows = scale(rows, dim)
	}
	lists = append(slices.Clip(lists), isList(dt))
	children := make([]arrow.ArrayData, len(n.children))
	var layers []encoding.Layer
	slots := countRows(rows)
	// Those that are stored go first, as they tell how long the others must be.
	for _, stored := range []bool{true, false} {
		for i := range n.children {
			if n.children[i].stored != stored {
				continue
			}
			child, above, err := n.children[i].read(ctx, rows, lists, slots)
			if err != nil {
				return nil, nil, err
			}
			children[i], slots = child, int64(child.Len())
			if len(layers) == 0 {
				layers = above
			}
		}
	}
	own := encoding.ValidLayer(int(slots))
	if last := len(layers) - 1; last >= 0 {
		own, layers = &layers[last], layers[:last]
	} else if isList(dt) {
		return nil, nil, n.blame(corrupt("the offsets of the list are in no column"))
	}
	if dim > 1 {
		own = own.Every(dim)
		for i := range layers {
			layers[i] = *layers[i].Every(dim)
		}
	}
	data, err := n.wrap(own, children)
	return data, layers, err
}

func (n *node) wrap(layer *encoding.Layer, children []arrow.ArrayData) (arrow.ArrayData, error) {
	data, err := layer.Wrap(n.field.Arrow.Type, children)
	if err != nil {
		return nil, n.blame(err)
	}
	return data, nil
}

func scale(rows []Range, by int) []Range {
	scaled, limit := make([]Range, len(rows)), maxRows/int64(by)+1
	for i, r := range rows {
		scaled[i] = Range{Start: min(r.Start, limit) * int64(by), End: min(r.End, limit) * int64(by)}
	}
	return scaled
}

// estimate returns the decoded size of the rows. inList says that levels give a row any number of values.
func (n *node) estimate(ctx context.Context, rows Range, inList bool) (int64, error) {
	dt := n.field.Arrow.Type
	bits, fixed := leastBits(dt)
	size := int64(min(float64(rows.Len())*bits/8, 1<<50))
	if !n.stored || fixed && !inList {
		return size, nil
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
	case n.reader == nil:
		inList = true
	default:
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
	for i := range n.children {
		child, err := n.children[i].estimate(ctx, rows, inList)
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
