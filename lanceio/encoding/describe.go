package encoding

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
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
