package logical

import (
	"github.com/javelin/javelin/exec/write"
)

// Change is UPDATE, DELETE or MERGE. The statement's query gives its rows.
type Change struct {
	write.Change
	Statement string
}

func (c *Change) Verb() string { return c.Statement }
