package encoding

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/pb/enc20pb"
	"github.com/javelin/javelin/pb/enc21pb"
)

// variantName names the member that is set in a message's only oneof, or the
// number of the field that we do not know.
func variantName(message proto.Message) string {
	m := message.ProtoReflect()
	if !m.IsValid() {
		return "(none)"
	}
	if field := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); field != nil {
		return string(field.Name())
	}
	if number, _, n := protowire.ConsumeTag(m.GetUnknown()); n > 0 {
		return fmt.Sprintf("number %d", number)
	}
	return "(none)"
}

// Describe spells out a page's encoding for people, as in
// "mini_block(def=flat(16), values=fsst(variable(32)))". It leaves out counts,
// so that pages which are stored alike are described alike.
func Describe(encoding []byte) string {
	switch message, err := parseEncoding(encoding); m := message.(type) {
	case *enc21pb.PageLayout:
		return describeLayout(m)
	case *enc20pb.ArrayEncoding:
		return describeArray(m)
	default:
		return err.Error()
	}
}

// call writes a name and its arguments, leaving out those that are empty.
func call(name string, args ...any) string {
	var words []string
	for _, arg := range args {
		if word := fmt.Sprint(arg); word != "" && !strings.HasSuffix(word, "=") {
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		return name
	}
	return name + "(" + strings.Join(words, ", ") + ")"
}

func describeLayout(layout *enc21pb.PageLayout) string {
	switch l := layout.GetLayout().(type) {
	case *enc21pb.PageLayout_MiniBlockLayout:
		m := l.MiniBlockLayout
		return call("mini_block", "rep="+describeCompression(m.GetRepCompression()), "def="+describeCompression(m.GetDefCompression()),
			"dictionary="+describeCompression(m.GetDictionary()), "values="+describeCompression(m.GetValueCompression()))
	case *enc21pb.PageLayout_FullZipLayout:
		return call("full_zip", describeCompression(l.FullZipLayout.GetValueCompression()))
	case *enc21pb.PageLayout_ConstantLayout:
		return "constant"
	case *enc21pb.PageLayout_BlobLayout:
		return call("blob", describeLayout(l.BlobLayout.GetInnerLayout()))
	}
	return variantName(layout)
}

func describeCompression(e *enc21pb.CompressiveEncoding) string {
	if e == nil {
		return ""
	}
	name := variantName(e)
	switch c := e.Compression.(type) {
	case *enc21pb.CompressiveEncoding_Flat:
		return call(name, c.Flat.GetBitsPerValue())
	case *enc21pb.CompressiveEncoding_Variable:
		return call(name, c.Variable.GetOffsets().GetFlat().GetBitsPerValue())
	case *enc21pb.CompressiveEncoding_InlineBitpacking:
		return call(name, c.InlineBitpacking.GetUncompressedBitsPerValue())
	case *enc21pb.CompressiveEncoding_OutOfLineBitpacking:
		return call(name, c.OutOfLineBitpacking.GetUncompressedBitsPerValue())
	case *enc21pb.CompressiveEncoding_Fsst:
		return call(name, describeCompression(c.Fsst.GetValues()))
	case *enc21pb.CompressiveEncoding_Rle:
		return call(name, describeCompression(c.Rle.GetValues()))
	case *enc21pb.CompressiveEncoding_ByteStreamSplit:
		return call(name, describeCompression(c.ByteStreamSplit.GetValues()))
	case *enc21pb.CompressiveEncoding_General:
		scheme := strings.TrimPrefix(c.General.GetCompression().GetScheme().String(), "COMPRESSION_ALGORITHM_")
		return call(strings.ToLower(scheme), describeCompression(c.General.GetValues()))
	case *enc21pb.CompressiveEncoding_FixedSizeList:
		elements := describeCompression(c.FixedSizeList.GetValues())
		if c.FixedSizeList.GetHasValidity() {
			elements = call("nullable", elements)
		}
		return call(name, c.FixedSizeList.GetItemsPerValue(), elements)
	}
	return name
}

func describeArray(e *enc20pb.ArrayEncoding) string {
	e = withoutNulls(e)
	name := variantName(e)
	switch n := e.GetArrayEncoding().(type) {
	case *enc20pb.ArrayEncoding_Flat:
		flat := call(name, n.Flat.GetBitsPerValue())
		if scheme := n.Flat.GetCompression().GetScheme(); scheme != "" && scheme != "none" {
			return call(scheme, flat)
		}
		return flat
	case *enc20pb.ArrayEncoding_Nullable:
		if some := n.Nullable.GetSomeNulls(); some != nil {
			return call(name, describeArray(some.Values))
		}
		return variantName(n.Nullable)
	case *enc20pb.ArrayEncoding_FixedSizeList:
		return call(name, n.FixedSizeList.GetDimension(), describeArray(n.FixedSizeList.GetItems()))
	case *enc20pb.ArrayEncoding_Binary:
		return call(name, describeArray(n.Binary.GetBytes()))
	case *enc20pb.ArrayEncoding_Fsst:
		return call(name, describeArray(n.Fsst.GetBinary()))
	case *enc20pb.ArrayEncoding_Dictionary:
		return call(name, "indices="+describeArray(n.Dictionary.GetIndices()), "items="+describeArray(n.Dictionary.GetItems()))
	}
	return name
}
