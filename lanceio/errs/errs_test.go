package errs

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestKindAndCauseSurviveWrapping(t *testing.T) {
	err := fmt.Errorf("table t: %w", New(Corrupt, "a.lance: %w", io.ErrUnexpectedEOF))
	if KindOf(err) != Corrupt || !Is(err, Corrupt) || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%v has kind %v", err, KindOf(err))
	}
	if KindOf(io.EOF) != Internal || Is(nil, Internal) {
		t.Error("an unclassified error must be Internal, and nil must have no kind")
	}
}

func TestRecover(t *testing.T) {
	err := func() (err error) {
		defer Recover(&err)
		panic("boom")
	}()
	if !Is(err, Internal) || err.Error() != "internal error: boom" {
		t.Errorf("got %v", err)
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"id", "price", "prices", "category"}
	for name, want := range map[string]string{
		"prcie":    `; did you mean "price"?`,
		"CATEGROY": `; did you mean "category"?`,
		"zz":       "",
		"weight":   "",
	} {
		if got := Suggest(name, known); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", name, got, want)
		}
	}
}
