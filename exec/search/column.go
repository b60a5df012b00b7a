package search

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/index/vector"
	"github.com/javelin/javelin/lanceio/schema"
)

// dimensionOf refuses a column that cannot be searched.
func dimensionOf(column *schema.Field) (int, error) {
	kind := errs.Invalid
	switch t := column.Arrow.Type.(type) {
	case *arrow.FixedSizeListType:
		if arrow.IsFloating(t.Elem().ID()) && t.Len() > 0 {
			return int(t.Len()), nil
		}
		kind = errs.Unsupported
	case arrow.ListLikeType:
		if t.Elem().ID() == arrow.FIXED_SIZE_LIST {
			kind = errs.Unsupported
		}
	}
	return 0, errs.New(kind, "column %q is of type %s; a vector search needs a fixed-size list of floats, such as FLOAT[128]",
		column.Name, expr.TypeName(column.Arrow.Type))
}

// vectors is an array that dimensionOf accepts, with its elements as float32.
type vectors struct {
	lists    *array.FixedSizeList
	elements []float32
	dim      int
}

func vectorsOf(column arrow.Array) vectors {
	lists := column.(*array.FixedSizeList)
	v := vectors{lists: lists, dim: int(lists.DataType().(*arrow.FixedSizeListType).Len())}
	from, n := lists.Data().Offset()*v.dim, lists.Len()*v.dim
	switch stored := lists.ListValues().(type) {
	case *array.Float32:
		v.elements = stored.Values()[from:][:n]
	case *array.Float64:
		v.elements = make([]float32, n)
		for i, x := range stored.Values()[from:][:n] {
			v.elements[i] = float32(x)
		}
	case *array.Float16:
		v.elements = make([]float32, n)
		for i, x := range stored.Values()[from:][:n] {
			v.elements[i] = x.Float32()
		}
	}
	return v
}

// measure fills out with the distances of n rows, NaN for a null.
func (v vectors) measure(out []float32, query vector.Query, from, n int) {
	query.Distances(out[:n], v.elements[from*v.dim:])
	if v.lists.NullN() == 0 {
		return
	}
	for i := range n {
		if v.lists.IsNull(from + i) {
			out[i] = float32(math.NaN())
		}
	}
}
