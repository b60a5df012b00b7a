package dataset

import (
	"context"
	"iter"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/file"
	"github.com/javelin/javelin/lanceio/schema"
)

// Taking one narrow value costs a read of its whole chunk. So the blocks of a
// column that searches keep taking from are cached, decoded.
const (
	blockRows = 1 << 16
	// hotAfter single rows have cost about as much as reading their block does.
	hotAfter = 32
	// maxHotWidth is in bytes a row.
	maxHotWidth = 64
	// A take of more rows is bulk work, which seldom comes again.
	maxHotTake = 4096
	// A column is cached only if all of it fits this many times, so that it cannot thrash.
	hotShare = 4
)

// hotColumn is what is cached of one field in one data file.
type hotColumn struct {
	key    cache.Key
	blocks []hotBlock

	mu   sync.Mutex
	size int64
}

type hotBlock struct {
	values atomic.Pointer[arrow.Array]
	// taken counts rows read from the file. It is negative once the block has been tried.
	taken atomic.Int64
}

// rowBlocks places rows in the blocks that hold them.
type rowBlocks struct {
	// firsts are the blocks' first rows, and counts how many rows each gives.
	firsts []RowAddr
	counts []int64
	refs   []batch.Ref
}

func blocksOf(rows []RowAddr) rowBlocks {
	some := min(len(rows), 64)
	b := rowBlocks{make([]RowAddr, 0, some), make([]int64, 0, some), make([]batch.Ref, len(rows))}
	for i, row := range rows {
		first := row - row%blockRows
		at := slices.Index(b.firsts, first)
		if at < 0 {
			at, b.firsts, b.counts = len(b.firsts), append(b.firsts, first), append(b.counts, 0)
		}
		b.counts[at]++
		b.refs[i] = batch.Ref{Source: int32(at), Row: int32(row - first)}
	}
	return b
}

// takeHot fills in the arrays of those fields whose rows, which must exist, all lie in cached blocks.
func (s *Snapshot) takeHot(ctx context.Context, arrays []arrow.Array, rows []RowAddr, fields []int32) (err error) {
	if len(rows) > maxHotTake {
		return nil
	}
	var blocks rowBlocks
	for i, id := range fields {
		field := s.schema.ByID(id)
		if !s.mayBeHot(field) {
			continue
		}
		if blocks.refs == nil {
			blocks = blocksOf(rows)
		}
		if sources := s.hotBlocks(ctx, field, blocks); sources != nil {
			if arrays[i], err = batch.Interleave(sources, blocks.refs); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayBeHot leaves out nested fields, whose type can change while their id stays.
func (s *Snapshot) mayBeHot(field *schema.Field) bool {
	if field == nil || field.IsBlob() {
		return false
	}
	switch t := field.Arrow.Type.(type) {
	case *arrow.DictionaryType:
	case arrow.FixedWidthDataType:
		return s.fitsHot(float64(t.BitWidth()) / 8)
	case arrow.BinaryDataType:
		return s.fitsHot(4)
	}
	return false
}

func (s *Snapshot) fitsHot(width float64) bool {
	return width <= maxHotWidth && width*float64(s.rows)*hotShare < float64(s.Caches().Index.Capacity())
}

// hotBlocks returns a field's values in the blocks, or nil unless all are cached.
// It loads at most one, so that no query waits long.
func (s *Snapshot) hotBlocks(ctx context.Context, field *schema.Field, blocks rowBlocks) []arrow.Array {
	sources, columns := make([]arrow.Array, len(blocks.firsts)), make([]*hotColumn, len(blocks.firsts))
	complete, mayLoad := true, true
	for i, first := range blocks.firsts {
		if same := slices.IndexFunc(blocks.firsts[:i], func(a RowAddr) bool { return a.Fragment() == first.Fragment() }); same >= 0 {
			columns[i] = columns[same]
		} else {
			columns[i] = s.hotColumn(ctx, s.byID[first.Fragment()], field.ID)
		}
		if columns[i] == nil {
			return nil
		}
		block := &columns[i].blocks[first.Offset()/blockRows]
		if block.values.Load() == nil {
			if taken := block.taken.Load(); taken < hotAfter || !mayLoad {
				block.taken.Add(blocks.counts[i])
			} else if block.taken.CompareAndSwap(taken, math.MinInt64) {
				s.loadHot(ctx, columns[i], field, first)
				mayLoad = false
			}
		}
		if values := block.values.Load(); values != nil {
			sources[i] = *values
		} else {
			complete = false
		}
	}
	if !complete {
		return nil
	}
	return sources
}

// hotKey returns false if no file stores the field.
func (s *Snapshot) hotKey(f *Fragment, field int32) (cache.Key, bool) {
	for _, stored := range f.Proto.Files {
		if slices.Contains(stored.Fields, field) {
			key := cache.Key{Kind: "hot column", Path: s.table.path, Tag: stored.Path, N: int64(field)<<32 | f.PhysicalRows}
			var err error
			if stored.BaseId != nil {
				key.Path, err = s.DataPath(stored)
			}
			return key, err == nil
		}
	}
	return cache.Key{}, false
}

func (s *Snapshot) hotColumn(ctx context.Context, f *Fragment, field int32) *hotColumn {
	key, ok := s.hotKey(f, field)
	if !ok {
		return nil
	}
	column, _ := cache.Get(ctx, s.Caches().Index, key, func(context.Context) (*hotColumn, int64, error) {
		blocks := (f.PhysicalRows + blockRows - 1) / blockRows
		column := &hotColumn{key: key, blocks: make([]hotBlock, blocks), size: 128 + 16*blocks}
		return column, column.size, nil
	})
	return column
}

// CachedRows yields the runs of a fragment's rows of which takes have left all the
// given fields in the cache, each with its first offset. Deleted rows are among
// them, and the batches are borrowed. It reads nothing.
func (s *Snapshot) CachedRows(f *Fragment, fields []int32) iter.Seq2[uint32, arrow.RecordBatch] {
	return func(yield func(uint32, arrow.RecordBatch) bool) {
		columns := make([]*hotColumn, len(fields))
		for i, field := range fields {
			key, _ := s.hotKey(f, field)
			if columns[i], _ = cache.Peek[*hotColumn](s.Caches().Index, key); columns[i] == nil {
				return
			}
		}
		projected, err := s.Project(fields)
		for first := int64(0); first < f.PhysicalRows && err == nil; first += blockRows {
			var arrays []arrow.Array
			for _, column := range columns {
				if values := column.blocks[first/blockRows].values.Load(); values != nil {
					arrays = append(arrays, *values)
				}
			}
			if len(arrays) < len(fields) {
				continue
			}
			rows := array.NewRecordBatch(projected, arrays, min(blockRows, f.PhysicalRows-first))
			more := yield(uint32(first), rows)
			if rows.Release(); !more {
				return
			}
		}
	}
}

// loadHot drops its errors: damage elsewhere in a block must not fail a take of sound rows.
func (s *Snapshot) loadHot(ctx context.Context, column *hotColumn, field *schema.Field, first RowAddr) {
	const arrayBytes = 512
	block, f := &column.blocks[first.Offset()/blockRows], s.byID[first.Fragment()]
	values := s.readIfNarrow(ctx, f, field.ID, file.Range{Start: int64(first.Offset()), End: min(int64(first.Offset())+blockRows, f.PhysicalRows)})
	if values == nil {
		if ctx.Err() != nil {
			block.taken.Store(0)
		}
		return
	}
	column.mu.Lock()
	defer column.mu.Unlock()
	column.size += arrayBytes + int64(values.Data().SizeInBytes())
	block.values.Store(&values)
	s.Caches().Index.Put(column.key, column, column.size)
}

func (s *Snapshot) readIfNarrow(ctx context.Context, f *Fragment, field int32, rows file.Range) arrow.Array {
	columns, err := s.bind(ctx, f, []int32{field})
	if err != nil {
		return nil
	}
	fits := func(size int64) bool { return s.fitsHot(float64(size) / float64(rows.Len())) }
	if size, err := columns[0].EstimateBytes(ctx, rows); err != nil || !fits(size) {
		return nil
	}
	values, err := columns[0].Read(ctx, rows)
	if err != nil || !fits(batch.ArraySize(values)) {
		return nil
	}
	return values
}
