package encoding

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Summary spells a page's encoding for people, outermost step first, as in
// "mini_block(def: flat(16), inline_bitpacking(64))". Numbers are widths in
// bits, or the lengths of fixed-size lists.
func Summary(encoding []byte) string {
	message, err := parseEncoding(encoding)
	if err != nil {
		return "unreadable: " + err.Error()
	}
	return summarize(message.ProtoReflect(), 0)
}

var (
	// summaryNumbers are the scalars that do not vary with a page's rows.
	summaryNumbers = []protoreflect.Name{
		"bits_per_value", "uncompressed_bits_per_value", "items_per_value", "dimension", "scheme",
	}
	summaryRoles = map[protoreflect.Name]string{
		"rep_compression": "rep: ", "def_compression": "def: ", "dictionary": "dictionary: ",
		"validity": "validity: ", "indices": "indices: ", "offsets": "offsets: ", "run_lengths": "lengths: ",
	}
)

func summarize(m protoreflect.Message, depth int) string {
	const maxDepth = 32
	if depth > maxDepth {
		return "…"
	}
	var parts []string
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if !m.Has(field) {
			continue
		}
		switch value := m.Get(field); {
		case field.Message() == nil:
			if slices.Contains(summaryNumbers, field.Name()) {
				parts = append(parts, scalarSummary(field, value))
			}
		case field.IsList():
			for j := range value.List().Len() {
				parts = append(parts, summarize(value.List().Get(j).Message(), depth+1))
			}
		case field.ContainingOneof() != nil && !field.ContainingOneof().IsSynthetic():
			parts = append(parts, stepSummary(field, summarize(value.Message(), depth+1)))
		default:
			if inner := summarize(value.Message(), depth+1); inner != "" {
				parts = append(parts, summaryRoles[field.Name()]+inner)
			}
		}
	}
	return strings.Join(parts, ", ")
}

func stepSummary(step protoreflect.FieldDescriptor, inner string) string {
	name := strings.TrimSuffix(string(step.Name()), "_layout")
	switch {
	case name == "nullable" || name == "no_nulls":
		return inner
	case inner == "":
		return name
	}
	return name + "(" + inner + ")"
}

func scalarSummary(field protoreflect.FieldDescriptor, value protoreflect.Value) string {
	if field.Enum() != nil {
		if named := field.Enum().Values().ByNumber(value.Enum()); named != nil {
			name := string(named.Name())
			return strings.ToLower(name[strings.LastIndexByte(name, '_')+1:])
		}
	}
	return fmt.Sprint(value.Interface())
}
