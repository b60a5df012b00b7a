package schema

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// PrimaryKeyMetadata is the key under which a field says that it is part of the
// primary key, which Lance records but does not enforce.
const PrimaryKeyMetadata = "lance-schema:unenforced-primary-key"

// InPrimaryKey reports whether a field's metadata makes it part of the primary key.
func InPrimaryKey(field arrow.Field) bool {
	value, _ := field.Metadata.GetValue(PrimaryKeyMetadata)
	return slices.Contains([]string{"true", "1", "yes"}, strings.ToLower(value)) ||
		field.Metadata.FindKey(PrimaryKeyMetadata+":position") >= 0
}
