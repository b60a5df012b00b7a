package engine

import (
	"testing"

	"github.com/javelin/javelin/internal/access"
)

func TestBuildsAreListedToTheirTablesReaders(t *testing.T) {
	e, err := New(Config{Root: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	e.builds.running = []*indexBuild{{table: TableName{"sales", "orders"}}}
	for schema, want := range map[string]int64{"sales": 1, "main": 0} {
		ctx := access.WithUser(t.Context(), &access.User{Read: []access.Scope{{Schema: schema, Table: access.Any}}})
		if got, err := e.Execute(ctx, Request{SQL: "FROM index_builds()"}); err != nil || got.RowsAffected != want {
			t.Errorf("a reader of %s sees %d builds, %v", schema, got.RowsAffected, err)
		}
	}
}

func TestOwnerOf(t *testing.T) {
	for dir, want := range map[string]string{
		"t.lance": "main.t", "t.lance/tree/b": "main.t", "s/t.lance/data": "s.t", "s": "s.*", "s/files": "s.*", "": "*.*", "main/t.lance": "*.*",
	} {
		if got := ownerOf(dir).String(); got != want {
			t.Errorf("%q belongs to %s, want %s", dir, got, want)
		}
	}
}
