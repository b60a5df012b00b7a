// Package errs is the one error type of Javelin: a kind that callers can act
// on, and a message written for the user.
package errs

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Kind says what sort of thing went wrong.
type Kind uint8

const (
	Internal    Kind = iota // a bug, or an error that nobody classified
	Invalid                 // bad SQL, argument or input
	NotFound                // no such table, version or file
	Exists                  // the name is taken
	Conflict                // a commit race was lost
	Unsupported             // a feature that Javelin lacks
	Corrupt                 // damaged stored bytes
	Exhausted               // a limit was reached
	Unavailable             // storage or the server cannot answer now
	Denied                  // not allowed
)

var kindNames = [...]string{
	"internal", "invalid", "not found", "exists", "conflict",
	"unsupported", "corrupt", "exhausted", "unavailable", "denied",
}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("kind(%d)", k)
	}
	return kindNames[k]
}

// Error is a classified error.
type Error struct {
	Kind Kind
	// Offset is the byte offset of the fault in the SQL text, or -1.
	Offset int
	// Stack is set for a recovered panic. It is for the log, not the client.
	Stack []byte
	err   error
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// New formats an error of the given kind. The format may use %w.
func New(kind Kind, format string, args ...any) error {
	return At(kind, -1, format, args...)
}

// At is New for a fault at a byte offset of the SQL text.
func At(kind Kind, offset int, format string, args ...any) error {
	return &Error{Kind: kind, Offset: offset, err: fmt.Errorf(format, args...)}
}

// KindOf returns the kind of the outermost Error in err's chain, or Internal.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Internal
}

// Is reports whether err is an Error of the given kind.
func Is(err error, kind Kind) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == kind
}

// Recover, when deferred, turns a panic into an Internal error in *err.
func Recover(err *error) {
	if r := recover(); r != nil {
		*err = &Error{Kind: Internal, Offset: -1, Stack: debug.Stack(), err: fmt.Errorf("internal error: %v", r)}
	}
}
