package dataset

import (
	"iter"
	"maps"
)

// BaseDirs yields the folders of the store in which a shallow clone or a branch
// keeps files, besides the table's own.
func (s *Snapshot) BaseDirs() iter.Seq[string] { return maps.Values(s.baseDirs) }
