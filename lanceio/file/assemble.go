package file

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/encoding"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/schema"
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
	leaf, err := encoding.NewLeaf(dt, lists, int(countRows(rows)), n.recycle)
	if err != nil {
		return nil, n.blame(err)
	}
	if parts := n.scatteredParts(rows); parts != nil {
		err = n.readPagesTogether(ctx, parts, dt, lists, leaf)
	} else {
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
	switch {
	case n.field.IsBlobV2():
		return n.readBlobs(ctx, rows, lists)
	case n.field.Arrow.Type.ID() == arrow.STRUCT && n.reader.meta.Version > V0_1:
		return n.readPacked(ctx, rows, lists)
	}
	return n.readAs(ctx, n.field.Arrow.Type, rows, lists)
}

// readPacked reads the rows as they were written, since the table may have
// dropped, added or renamed fields of the struct since then.
func (n *node) readPacked(ctx context.Context, rows []Range, lists []bool) (arrow.ArrayData, []encoding.Layer, error) {
	written := n.written()
	if written.Arrow.Type.ID() != arrow.STRUCT {
		return nil, nil, n.blame(corrupt("it was written as %s", written.LogicalType))
	}
	stored, layers, err := n.readAs(ctx, written.Arrow.Type, rows, lists)
	if err != nil {
		return nil, nil, err
	}
	children := make([]arrow.ArrayData, len(n.field.Children))
	for i, child := range n.field.Children {
		// A file that was written on its own and committed later counts its ids from elsewhere.
		at := slices.IndexFunc(written.Children, func(f *schema.Field) bool { return f.ID-written.ID == child.ID-n.field.ID })
		switch {
		case at < 0:
			children[i] = batch.Nulls(child.Arrow.Type, stored.Len()).Data()
		case arrow.TypeEqual(written.Children[at].Arrow.Type, child.Arrow.Type):
			children[i] = stored.Children()[at]
		default:
			return nil, nil, n.blame(corrupt("its field %q was written as %s", child.Name, written.Children[at].LogicalType))
		}
	}
	return array.NewData(n.field.Arrow.Type, stored.Len(), stored.Buffers(), children, stored.NullN(), 0), layers, nil
}

func (n *node) readAs(ctx context.Context, dt arrow.DataType, rows []Range, lists []bool) (arrow.ArrayData, []encoding.Layer, error) {
	if n.reader.meta.Version <= V2_0 {
		lists = nil
	}
	leaf, err := n.collect(ctx, dt, rows, lists)
	if err != nil {
		return nil, nil, err
	}
	if n.field.IsJSON() {
		if err := leaf.DecodeJSON(); err != nil {
			return nil, nil, n.blame(err)
		}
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
		if slices.Contains(lists, true) {
			return nil, nil, n.blame(errs.New(errs.Unsupported, "a fixed-size list of structs inside a list is not supported"))
		}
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
