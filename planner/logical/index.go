package logical

import "github.com/javelin/javelin/lanceio/dataset"

// CreateIndex builds an index on one column.
type CreateIndex struct {
	Snapshot             *dataset.Snapshot
	Name, Type           string // Type is "" without USING
	Key                  int32
	Included             []int32
	Options              map[string]any // of WITH (...), by lower-case name
	Replace, IfNotExists bool
}

func (*CreateIndex) Verb() string { return "CREATE INDEX" }

// DropIndex removes an index.
type DropIndex struct {
	Snapshot *dataset.Snapshot
	Name     string
	IfExists bool
}

func (*DropIndex) Verb() string { return "DROP INDEX" }
