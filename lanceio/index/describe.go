package index

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
)

// Description sums up an index.
type Description struct {
	*Index
	// Type is a name such as BTree or IVF_HNSW_SQ.
	Type    string
	TypeURL string
	// Keys and Included are those of every segment.
	Keys, Included []int32
	// Rows is the live rows of the fragments that some segment answers for.
	Rows int64
	// Size is the bytes of all files. It is known if every segment lists its own.
	Size      int64
	SizeKnown bool
	Details   json.RawMessage
}

// Criteria pick the indexes to describe. The zero value picks all.
type Criteria struct {
	// Key is the id of a field that the index must be keyed on.
	Key *int32
	// Type is a Description's type or a Kind. Case and underscores do not count.
	Type string
}

// Describe sums up the indexes that meet the criteria, sorted by name. Beyond
// what List reads, it opens only a vector index too old to have details in the
// manifest. If that fails, it leaves the index out and logs a warning.
func Describe(ctx context.Context, snapshot *dataset.Snapshot, criteria Criteria, log *slog.Logger) ([]Description, error) {
	indexes, err := List(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	var described []Description
	for _, x := range indexes {
		if !slices.ContainsFunc(x.Segments, criteria.allows) {
			continue
		}
		if err := x.checkSegments(); err != nil {
			return nil, err
		}
		d, err := x.Describe(ctx, snapshot)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			log.WarnContext(ctx, "leaving out an index whose details cannot be read", "table", snapshot.Table().Path(), "index", x.Name, "error", err)
			continue
		}
		if criteria.Type == "" || sameType(criteria.Type, d.Type) || sameType(criteria.Type, string(x.Segments[0].Kind)) {
			described = append(described, d)
		}
	}
	slices.SortFunc(described, func(a, b Description) int { return strings.Compare(a.Name, b.Name) })
	return described, nil
}

// allows decides what it can without the segment's details.
func (c Criteria) allows(s *Segment) bool {
	mayBeOfType := c.Type == "" || sameType(c.Type, string(s.Kind)) || s.Kind == Vector && strings.HasPrefix(strings.ToUpper(c.Type), "IVF")
	return mayBeOfType && (c.Key == nil || slices.Contains(s.Keys, *c.Key))
}

func sameType(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}

func (x *Index) checkSegments() error {
	first := x.Segments[0]
	for _, s := range x.Segments {
		fault := ""
		switch {
		case !slices.Equal(s.Keys, first.Keys):
			fault = "its segments are on different columns"
		case s.Kind != first.Kind && s.Details != nil && first.Details != nil || s.Kind == Vector && !sameVectorType(s, first):
			fault = "its segments are of different types"
		case s.Covers == nil && !s.Kind.isSystem():
			fault = "a segment does not record which fragments it covers"
		default:
			continue
		}
		return errs.New(errs.Corrupt, "index %q cannot be described, because %s; rebuild it", x.Name, fault)
	}
	return nil
}

func (k Kind) isSystem() bool { return k == FragmentReuse || k == MemWal }

// Describe sums up one index of the snapshot.
func (x *Index) Describe(ctx context.Context, snapshot *dataset.Snapshot) (Description, error) {
	if err := x.checkSegments(); err != nil {
		return Description{}, err
	}
	first := x.Segments[0]
	details, err := first.details(ctx, snapshot)
	if err != nil {
		return Description{}, fmt.Errorf("reading the details of index %q: %w", x.Name, err)
	}
	d := Description{
		Index: x, Type: details.typeName, TypeURL: details.typeURL, Details: details.json,
		Keys: first.Keys, Included: slices.Clone(first.Included), SizeKnown: true,
	}
	for _, segment := range x.Segments {
		d.Included = slices.DeleteFunc(d.Included, func(id int32) bool { return !slices.Contains(segment.Included, id) })
		d.Rows += liveRows(snapshot, segment.Fragments)
		size, known := segment.Size()
		d.Size, d.SizeKnown = d.Size+size, d.SizeKnown && known
	}
	return d, nil
}

func liveRows(snapshot *dataset.Snapshot, fragments *roaring.Bitmap) (rows int64) {
	for id := range roaring.Values(fragments) {
		rows += snapshot.Fragment(id).LiveRows()
	}
	return rows
}
