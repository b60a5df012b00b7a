package scalar

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/file"
)

const bitmapFile = "bitmap_page_lookup.lance"

func bitmapSchema(key arrow.DataType) *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: "keys", Type: key, Nullable: true}, {Name: "bitmaps", Type: arrow.BinaryTypes.Binary, Nullable: true}}, nil)
}

// bitmaps is the distinct values of a segment. Each has a row of the file, with the ids of its rows.
type bitmaps struct{ *sortedKeys }

func loadBitmaps(ctx context.Context, s *segment) (finder, int64, error) {
	reader, columns, err := s.columns(ctx, bitmapFile, bitmapSchema(s.key))
	if err != nil {
		return nil, 0, err
	} else if reader.Rows() > math.MaxInt32 {
		return nil, 0, errLayout
	}
	values, err := columns[0].Read(ctx, file.Range{End: reader.Rows()})
	if err != nil {
		return nil, 0, err
	}
	keys, err := sortKeys(values)
	if err != nil {
		return nil, 0, err
	}
	return bitmaps{keys}, keys.size(), nil
}

func (b bitmaps) share(set Set) float64 {
	// So few bitmaps are joined faster than a column is read, however many rows they have.
	const few = 64
	var wanted int
	for _, s := range set.spans {
		from, to := b.ranks(s)
		wanted += to - from
	}
	return float64(wanted) / float64(max(b.n, few*scannedPerFound))
}

func (b bitmaps) find(ctx context.Context, s *segment, set Set) (*dataset.RowSet, error) {
	const readAtOnce = 64
	key := func(row uint32) cache.Key { return cache.Key{Kind: "bitmap", Path: s.Dir, N: int64(row)} }
	found, kept := dataset.NewRowSet(), s.snapshot.Caches().Index
	var missing []uint32
	for _, each := range set.spans {
		for rank, end := b.ranks(each); rank < end; rank++ {
			row := uint32(b.row(rank))
			if ids, ok := cache.Peek[*dataset.RowSet](kept, key(row)); ok {
				found.AddSet(ids)
			} else {
				missing = append(missing, row)
			}
		}
	}
	slices.Sort(missing)
	for rows := range slices.Chunk(missing, readAtOnce) {
		_, columns, err := s.columns(ctx, bitmapFile, bitmapSchema(s.key))
		if err != nil {
			return nil, err
		}
		stored, err := columns[1].Take(ctx, rows)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			ids, err := parseIDs(stored.(*array.Binary).Value(i))
			if errors.Is(err, errLayout) {
				return nil, err
			} else if err != nil {
				return nil, errs.New(errs.Corrupt, "%s/%s is damaged (%v); rebuild the index", s.Dir, bitmapFile, err)
			}
			kept.Put(key(row), ids, 64+ids.Size())
			found.AddSet(ids)
		}
	}
	return found, nil
}

var errCutOff = errors.New("a bitmap is cut off")

// parseIDs reads a count, and for each upper half of the ids: that half, a size,
// and a bitmap of the lower halves.
func parseIDs(data []byte) (*dataset.RowSet, error) {
	if len(data) < 4 {
		return nil, errCutOff
	}
	ids, count := dataset.NewRowSet(), binary.LittleEndian.Uint32(data)
	for data = data[4:]; count > 0; count-- {
		if len(data) < 8 {
			return nil, errCutOff
		}
		high, size := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:])
		if data = data[8:]; int64(size) > int64(len(data)) {
			return nil, errCutOff
		} else if size == 0 { // a whole fragment, whose length is not recorded
			return nil, errLayout
		}
		low, _, err := dataset.ParseBitmap(data[:size])
		if err != nil {
			return nil, err
		}
		ids.AddHalves(high, low)
		data = data[size:]
	}
	return ids, nil
}

// formatIDs is the inverse of parseIDs.
func formatIDs(ids *dataset.RowSet) ([]byte, error) {
	data, count := make([]byte, 4), uint32(0)
	for high, low := range ids.Halves() {
		low = low.Clone()
		low.RunOptimize()
		encoded, err := low.ToBytes()
		if err != nil {
			return nil, err
		}
		data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(data, high), uint32(len(encoded)))
		data, count = append(data, encoded...), count+1
	}
	binary.LittleEndian.PutUint32(data, count)
	return data, nil
}
