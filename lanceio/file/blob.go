package file

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/lanceio/encoding"
	"github.com/javelin/javelin/lanceio/errs"
)

// blobDescriptor is what the column of a 2.2 blob holds for each value.
var blobDescriptor = arrow.StructOf(
	arrow.Field{Name: "kind", Type: arrow.PrimitiveTypes.Uint8},
	arrow.Field{Name: "position", Type: arrow.PrimitiveTypes.Uint64},
	arrow.Field{Name: "size", Type: arrow.PrimitiveTypes.Uint64},
	arrow.Field{Name: "blob_id", Type: arrow.PrimitiveTypes.Uint32},
	arrow.Field{Name: "blob_uri", Type: arrow.BinaryTypes.String},
)

// The kinds of place where a blob can be.
const (
	blobInFile = iota
	blobInSharedFile
	blobInOwnFile
	blobExternal
)

type blobDescriptors struct {
	*array.Struct
	kinds            []uint8
	positions, sizes []uint64
	ids              []uint32
}

func (n *node) readDescriptors(ctx context.Context, rows []Range, lists []bool) (blobDescriptors, []encoding.Layer, error) {
	data, layers, err := n.readAs(ctx, blobDescriptor, rows, lists)
	if err != nil {
		return blobDescriptors{}, nil, err
	}
	s := array.NewStructData(data)
	return blobDescriptors{
		Struct: s, kinds: s.Field(0).(*array.Uint8).Uint8Values(), positions: s.Field(1).(*array.Uint64).Uint64Values(),
		sizes: s.Field(2).(*array.Uint64).Uint64Values(), ids: s.Field(3).(*array.Uint32).Uint32Values(),
	}, layers, nil
}

// blobRun is neighbouring values that lie in one file.
type blobRun struct {
	src     *source
	extents []encoding.Extent
	size    int64
}

func (n *node) readBlobs(ctx context.Context, rows []Range, lists []bool) (arrow.ArrayData, []encoding.Layer, error) {
	blobs, layers, err := n.readDescriptors(ctx, rows, lists)
	if err != nil {
		return nil, nil, err
	}
	offsets := make([]int64, blobs.Len()+1)
	runs, err := n.locateBlobs(ctx, blobs, offsets)
	if err != nil {
		return nil, nil, n.blame(err)
	}
	content := make([]byte, offsets[blobs.Len()])
	free := content
	for _, run := range runs {
		if err := encoding.ReadInto(run.src, free[:run.size], run.extents); err != nil {
			return nil, nil, n.blame(err)
		}
		free, run.src.arena = free[run.size:], nil
	}
	buffers := []*memory.Buffer{blobs.Data().Buffers()[0], memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(content)}
	return array.NewData(arrow.BinaryTypes.LargeBinary, blobs.Len(), buffers, nil, blobs.NullN(), 0), layers, nil
}

// locateBlobs fills offsets, having checked each value against the file that holds it.
func (n *node) locateBlobs(ctx context.Context, blobs blobDescriptors, offsets []int64) ([]blobRun, error) {
	r := n.reader
	own, sideFiles := &source{ctx: ctx, store: r.store, path: r.path, size: r.meta.Size}, map[uint32]*source{}
	var runs []blobRun
	for i := range blobs.Len() {
		offsets[i+1] = offsets[i]
		if blobs.IsNull(i) {
			continue
		}
		src := own
		switch kind, id := blobs.kinds[i], blobs.ids[i]; kind {
		case blobInFile:
		case blobInSharedFile, blobInOwnFile:
			if src = sideFiles[id]; src == nil {
				var err error
				if src, err = r.openSideFile(ctx, id); err != nil {
					return nil, err
				}
				sideFiles[id] = src
			}
		case blobExternal:
			return nil, errs.New(errs.Unsupported, "a blob refers to %.200q, outside its table, and such references are not followed; leave the column out",
				blobs.Field(4).ValueStr(i))
		default:
			return nil, errs.New(errs.Unsupported, "blob kind %d is not supported; leave the column out", kind)
		}
		extent := encoding.Extent{Off: int64(blobs.positions[i]), Len: int64(blobs.sizes[i])}
		if extent.Len == 0 {
			continue
		}
		if src.check(extent) != nil {
			return nil, corrupt("a blob lies past the end of %s", src.path)
		}
		if offsets[i+1] += extent.Len; offsets[i+1] > math.MaxInt32 {
			return nil, errs.New(errs.Exhausted, "the blobs read at once hold more than 2 GiB; read fewer rows, or leave the column out")
		}
		if len(runs) == 0 || runs[len(runs)-1].src != src {
			runs = append(runs, blobRun{src: src})
		}
		run := &runs[len(runs)-1]
		run.extents, run.size = append(run.extents, extent), run.size+extent.Len
	}
	return runs, nil
}

// openSideFile finds a file of blobs, in the folder named after the data file.
func (r *Reader) openSideFile(ctx context.Context, id uint32) (*source, error) {
	path := fmt.Sprintf("%s/%032b.blob", strings.TrimSuffix(r.path, ".lance"), bits.Reverse32(id))
	info, err := r.store.Stat(ctx, path)
	if errs.Is(err, errs.NotFound) {
		return nil, corrupt("its blob file %s is missing", path)
	}
	if err != nil {
		return nil, storeError{err}
	}
	return &source{ctx: ctx, store: r.store, path: path, size: info.Size}, nil
}

func (n *node) estimateBlobs(ctx context.Context, rows Range, lists []bool) (size int64, err error) {
	blobs, _, err := n.readDescriptors(ctx, []Range{rows}, lists)
	for _, each := range blobs.sizes {
		size += int64(min(each, math.MaxInt32)) + 8
	}
	return size, err
}
