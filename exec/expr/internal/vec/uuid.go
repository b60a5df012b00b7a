package vec

import (
	"encoding/hex"
	"strings"
)

// UUIDSize is the width of the binary type in which UUIDs are stored.
const UUIDSize = 16

// UUIDBytes reads the usual spelling of a UUID, with its four hyphens.
func UUIDBytes(text string) (string, bool) {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return "", false
	}
	bytes, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	return string(bytes), err == nil && len(bytes) == UUIDSize
}
