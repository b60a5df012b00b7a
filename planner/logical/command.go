package logical

// Command is a statement that the engine carries out, since it changes a table
// or a session. Each kind is a struct in a file of its own.
type Command interface {
	// Verb names the statement in messages, as in "CREATE INDEX".
	Verb() string
}

// Set changes a session's setting, or with Reset restores its default.
type Set struct {
	Name, Value string // Name is in lower case
	Reset       bool
}

func (*Set) Verb() string { return "SET" }

// Call runs a procedure, whose name is in lower case.
type Call struct {
	Name string
	Args Args
}

func (*Call) Verb() string { return "CALL" }
