// Package encoding turns the pages of a Lance file into Arrow arrays. It does no
// I/O of its own: a Page asks a Source for just the bytes of the rows wanted, and
// appends them to a Leaf.
//
// Every count, size and offset in a page is checked before use. Bad bytes give
// errs.Corrupt, and an encoding that is not implemented errs.Unsupported.
package encoding

import (
	"math"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/pb/enc20pb"
	"github.com/javelin/javelin/pb/enc21pb"
)

// Range is the rows from Start up to, but not including, End.
type Range struct{ Start, End int64 }

// Len returns the number of rows.
func (r Range) Len() int64 { return r.End - r.Start }

// Extent is Len bytes from offset Off of a file.
type Extent struct{ Off, Len int64 }

// Source is the file that a page lies in. It refuses extents outside the file.
type Source interface {
	// Size returns the length of the file.
	Size() int64
	// ReadAt fills dst from offset off.
	ReadAt(dst []byte, off int64) error
	// Fetch returns the bytes of each extent, valid until the next Fetch.
	Fetch(extents []Extent) ([][]byte, error)
}

// PageInfo is what column metadata records about a page.
type PageInfo struct {
	Rows int64
	// Buffers must lie within the file.
	Buffers []Extent
	// Encoding is a serialized google.protobuf.Any.
	Encoding []byte
	// FirstItem is, for a page of 2.0 list offsets, the row of the item column
	// at which its lists start.
	FirstItem int64
	// Blob marks a 2.0 page whose rows are the positions and sizes of its values.
	Blob bool
}

// Page is an opened page: its encoding, and the small tables that locate its
// rows. It is immutable, so it can be cached and shared.
type Page interface {
	// Read appends rows to out. The ranges count from the start of the page, and
	// are ascending, disjoint, not empty and within it.
	Read(src Source, rows []Range, out *Leaf) error
	// DecodedBytes estimates the size of the rows' values once decoded.
	DecodedBytes(rows Range) int64
	// HeldBytes returns the memory that the Page keeps alive.
	HeldBytes() int64
}

const (
	// maxArrayBytes bounds one buffer of a decoded array.
	maxArrayBytes = math.MaxInt32
	// maxBlockValues bounds what is decoded whole: a dictionary, or the levels of a constant page.
	maxBlockValues = 1 << 26
	// maxEncodingDepth bounds the tree of encodings of one page.
	maxEncodingDepth = 32
	// pageOverhead is allowed for the structs of an opened page.
	pageOverhead = 512
)

// OpenPage parses a page's encoding and loads its tables.
func OpenPage(src Source, info PageInfo) (Page, error) {
	message, err := parseEncoding(info.Encoding)
	if err != nil {
		return nil, err
	}
	if tree, ok := message.(*enc20pb.ArrayEncoding); ok {
		page, err := openArrayPage(src, info, tree)
		if err != nil || !info.Blob {
			return page, err
		}
		return openBlobs(src, info.Rows, page, nil)
	}
	return openLayout(src, info, message.(*enc21pb.PageLayout))
}

func openLayout(src Source, info PageInfo, layout *enc21pb.PageLayout) (Page, error) {
	switch l := layout.GetLayout().(type) {
	case *enc21pb.PageLayout_MiniBlockLayout:
		return openMiniBlock(src, info, l.MiniBlockLayout)
	case *enc21pb.PageLayout_FullZipLayout:
		return openFullZip(src, info, l.FullZipLayout)
	case *enc21pb.PageLayout_ConstantLayout:
		return openConstant(src, info, l.ConstantLayout)
	case *enc21pb.PageLayout_BlobLayout:
		return openBlobLayout(src, info, l.BlobLayout)
	}
	return nil, unsupported("page layout %s", variantName(layout))
}

// parseEncoding returns an ArrayEncoding (2.0) or a PageLayout (2.1 and later).
func parseEncoding(encoding []byte) (proto.Message, error) {
	var wrapper anypb.Any
	if err := proto.Unmarshal(encoding, &wrapper); err != nil {
		return nil, corrupt("the page encoding does not parse")
	}
	var message proto.Message
	switch name := wrapper.TypeUrl[strings.LastIndexByte(wrapper.TypeUrl, '/')+1:]; name {
	case "lance.encodings.ArrayEncoding":
		message = &enc20pb.ArrayEncoding{}
	case "lance.encodings21.PageLayout":
		message = &enc21pb.PageLayout{}
	case "":
		return nil, corrupt("the page has no encoding")
	default:
		return nil, unsupported("page encoding %.80q", name)
	}
	if err := (proto.UnmarshalOptions{RecursionLimit: 3 * maxEncodingDepth}).Unmarshal(wrapper.Value, message); err != nil {
		return nil, corrupt("the page encoding does not parse")
	}
	return message, nil
}

func (p PageInfo) buffer(i int) (Extent, error) {
	if i < 0 || i >= len(p.Buffers) {
		return Extent{}, corrupt("the page has %d buffers but its encoding needs buffer %d", len(p.Buffers), i)
	}
	return p.Buffers[i], nil
}

// load reads whole page buffers, which stay valid until the next Fetch.
func (p PageInfo) load(src Source, buffers ...int) ([][]byte, error) {
	extents := make([]Extent, len(buffers))
	for i, buffer := range buffers {
		var err error
		if extents[i], err = p.buffer(buffer); err != nil {
			return nil, err
		}
	}
	return src.Fetch(extents)
}

func countRows(ranges []Range) int {
	var n int64
	for _, r := range ranges {
		n += r.Len()
	}
	return int(n)
}

// AppendRange adds r to ranges, joining it to the last one if they touch.
func AppendRange(ranges []Range, r Range) []Range {
	if r.Start == r.End {
		return ranges
	}
	if last := len(ranges) - 1; last >= 0 && ranges[last].End == r.Start {
		ranges[last].End = r.End
		return ranges
	}
	return append(ranges, r)
}

// share returns the part of a page's total that falls to some of its rows.
func share(total float64, rows Range, pageRows int64) int64 {
	return int64(min(total*float64(rows.Len())/float64(max(pageRows, 1)), 1<<50))
}

func corrupt(format string, args ...any) error { return errs.New(errs.Corrupt, format, args...) }

func unsupported(format string, args ...any) error {
	return errs.New(errs.Unsupported, format+" is not supported; rewrite the table with file version 2.2 or earlier", args...)
}

func errTooLarge() error {
	return errs.New(errs.Exhausted, "the rows read at once hold more than 2 GiB in one column; read fewer rows")
}

func errTypeMismatch() error {
	return corrupt("the page's encoding does not fit the type of its field")
}
