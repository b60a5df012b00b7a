package schema

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/pb/filepb"
)

// WithBlobsV2 returns the schema with its blob fields in the form that a new
// table of file version 2.2 records. Their Arrow type stays large binary.
func (s *Schema) WithBlobsV2() (*Schema, error) {
	isOld := func(f *Field) bool { return f.IsBlob() && f.LogicalType == "large_binary" }
	if !slices.ContainsFunc(s.all, isOld) {
		return s, nil
	}
	var lastID int32
	for _, field := range s.all {
		lastID = max(lastID, field.ID)
	}
	var fields []*filepb.Field
	for _, field := range s.all {
		stored := proto.CloneOf(field.Proto)
		if fields = append(fields, stored); isOld(field) {
			delete(stored.Metadata, blobKey)
			stored.LogicalType, stored.Metadata[extensionNameKey] = "struct", []byte(blobExtension)
			fields = append(fields,
				&filepb.Field{Name: "data", Id: lastID + 1, ParentId: field.ID, LogicalType: "large_binary", Nullable: true},
				&filepb.Field{Name: "uri", Id: lastID + 2, ParentId: field.ID, LogicalType: "string", Nullable: true})
			lastID += 2
		}
	}
	return FromProto(fields, s.metadata)
}
