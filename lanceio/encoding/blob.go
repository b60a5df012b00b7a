package encoding

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/pb/enc21pb"
)

// maxBlobRows bounds a page of blobs, whose positions are all held in memory.
const maxBlobRows = 1 << 24

var blobLocation = arrow.StructOf(
	arrow.Field{Name: "position", Type: arrow.PrimitiveTypes.Uint64},
	arrow.Field{Name: "size", Type: arrow.PrimitiveTypes.Uint64},
)

// blobPage points at values elsewhere in the file. With size 0, position 0 is an
// empty value and any other a null; from 2.1 on it holds the definition level.
type blobPage struct {
	nesting          *nesting // nil in 2.0
	positions, sizes []uint64
}

func openBlobLayout(src Source, info PageInfo, layout *enc21pb.BlobLayout) (Page, error) {
	nesting, err := parseNesting(layout.GetLayers())
	if err != nil {
		return nil, err
	}
	if nesting.maxRep() > 0 {
		return nil, unsupported("a blob inside a list before file version 2.2")
	}
	inner, err := openLayout(src, info, layout.GetInnerLayout())
	if err != nil {
		return nil, err
	}
	return openBlobs(src, info.Rows, inner, nesting)
}

func openBlobs(src Source, rows int64, locations Page, nesting *nesting) (Page, error) {
	if rows > maxBlobRows {
		return nil, corrupt("a page of blobs claims %d rows", rows)
	}
	leaf, err := NewLeaf(blobLocation, nil, 0, false)
	if err != nil {
		return nil, err
	}
	defer leaf.Discard()
	if err := locations.Read(src, AppendRange(nil, Range{0, rows}), leaf); err != nil {
		return nil, err
	}
	fields := leaf.values.children
	p := &blobPage{nesting, view[uint64](fields[0].data), view[uint64](fields[1].data)}
	if int64(len(p.sizes)) != rows {
		return nil, corrupt("a page of %d blobs locates %d", rows, len(p.sizes))
	}
	for i, size := range p.sizes {
		if end := uint64(src.Size()); size > 0 && (size > end || p.positions[i] > end-size) {
			return nil, corrupt("a blob lies past the end of the file")
		}
	}
	return p, nil
}

func (p *blobPage) DecodedBytes(rows Range) (size int64) {
	for _, each := range p.sizes[rows.Start:rows.End] {
		size += int64(each) + 8
	}
	return size
}

func (p *blobPage) HeldBytes() int64 { return pageOverhead + 32*int64(len(p.sizes)) }

func (p *blobPage) Read(src Source, rows []Range, out *Leaf) error {
	if p.nesting != nil {
		if err := p.nesting.check(out); err != nil {
			return err
		}
	}
	target := &out.values
	if target.shape != shapeVariable {
		return errTypeMismatch()
	}
	var extents []Extent
	var def []uint16
	start := len(target.data)
	end := int64(start)
	for _, r := range rows {
		for row := r.Start; row < r.End; row++ {
			position, size, level := p.positions[row], int64(p.sizes[row]), uint16(0)
			if size > 0 {
				extents = append(extents, Extent{int64(position), size})
			} else if position != 0 {
				level = uint16(position >> 16)
				target.valid.clear(target.n)
			}
			if end += size; end > maxArrayBytes {
				return errTooLarge()
			}
			def, target.extendOffsets(1)[0] = append(def, level), int32(end)
		}
	}
	dst, err := target.extendData(int(end) - start)
	if err != nil {
		return err
	}
	if err := ReadInto(src, dst, extents); err != nil || p.nesting == nil {
		return err
	}
	return p.nesting.unravel(nil, def, len(def), out)
}

// ReadInto fills dst with the extents, one after another. Large ones are read in
// place, and small ones together.
func ReadInto(src Source, dst []byte, extents []Extent) error {
	const large = 256 << 10
	for len(extents) > 0 {
		if e := extents[0]; e.Len >= large {
			if err := src.ReadAt(dst[:e.Len], e.Off); err != nil {
				return err
			}
			dst, extents = dst[e.Len:], extents[1:]
			continue
		}
		small := 1
		for small < len(extents) && extents[small].Len < large {
			small++
		}
		fetched, err := src.Fetch(extents[:small])
		if err != nil {
			return err
		}
		for _, piece := range fetched {
			dst = dst[copy(dst, piece):]
		}
		extents = extents[small:]
	}
	return nil
}
