package scan

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/index/scalar"
)

// Seeker narrows a scan to the rows whose key is among values that only a
// running plan knows, such as the other side of a join.
type Seeker struct {
	scan   *fragmentScan
	column *scalar.Column
	stored arrow.DataType
}

// sought is the context key of the rows that a Seeker found for a scan.
type sought struct{ scan *fragmentScan }

// NewSeeker returns nil unless n is a FragmentScan and key, over its columns, is one with an index.
func NewSeeker(ctx context.Context, n exec.Node, key expr.Expr) (*Seeker, error) {
	if id := key.Type().ID(); expr.Op(key) == "cast" && (arrow.IsInteger(id) || id == arrow.DECIMAL128) && arrow.IsInteger(key.Args()[0].Type().ID()) {
		key = key.Args()[0]
	}
	s, isScan := n.(*fragmentScan)
	column, isColumn := key.(*expr.Column)
	if !isScan || !isColumn || s.Limit > 0 || !comparesAsStored(column.DataType) {
		return nil, nil
	}
	indexes, err := scalar.Open(ctx, s.Snapshot, s.Fields[column.Index])
	if indexes == nil {
		return nil, err
	}
	return &Seeker{s, indexes, column.DataType}, nil
}

func (k *Seeker) String() string { return k.column.Name() }

// Seek returns a context under which the scan may leave out the rows whose key is
// not among the keys. It leaves none out if looking them up is slower than reading them.
func (k *Seeker) Seek(ctx context.Context, keys arrow.Array) (context.Context, error) {
	if int64(keys.Len()) > k.scan.Snapshot.NumRows()/4 {
		return ctx, nil
	}
	set, ok := k.setOf(keys)
	if !ok {
		return ctx, nil
	}
	lookup := k.column.Lookup(set)
	if lookup == nil {
		return ctx, nil
	}
	found, err := lookup.Find(ctx)
	for id, offsets := range found {
		if isDense(offsets, k.scan.Snapshot.Fragment(id)) {
			delete(found, id)
		}
	}
	return context.WithValue(ctx, sought{k.scan}, found), err
}

// setOf drops the keys that the column cannot hold, since they match no row.
func (k *Seeker) setOf(keys arrow.Array) (_ scalar.Set, ok bool) {
	cast, err := expr.TryCast(&expr.Column{DataType: keys.DataType()}, k.stored)
	if err != nil {
		return scalar.Set{}, false
	}
	keys.Retain()
	rows := batch.New(arrow.NewSchema([]arrow.Field{{Type: keys.DataType(), Nullable: true}}, nil), []arrow.Array{keys}, keys.Len())
	defer rows.Release()
	values, err := expr.Evaluate(nil, cast, rows, nil)
	if err != nil {
		return scalar.Set{}, false
	}
	defer values.Release()
	set, err := scalar.OneOf(values)
	return set, err == nil
}

// narrow returns the offsets of a fragment that need reading, or nil for all, and
// whether they all pass the filter.
func (s *fragmentScan) narrow(ctx context.Context, fragment uint32) (offsets *roaring.Bitmap, exact bool, err error) {
	if found, _ := ctx.Value(sought{s}).(map[uint32]*roaring.Bitmap); found[fragment] != nil {
		return found[fragment], false, nil
	}
	if s.Index == nil {
		return nil, false, nil
	}
	return s.Index.Rows(ctx, fragment)
}
