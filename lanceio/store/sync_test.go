package store

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAFileIsSyncedBeforeItIsSeenAndItsFoldersAfter(t *testing.T) {
	for _, name := range []string{"Create", "PutIfAbsent"} {
		root := t.TempDir()
		local, err := OpenLocal(root)
		if err != nil {
			t.Fatal(err)
		}
		defer local.Close()
		var synced []string
		local.onSync = func(path string) {
			if _, err := os.Stat(filepath.Join(root, "a/b/c")); err == nil {
				path += " with c in sight"
			}
			synced = append(synced, path)
		}
		if name == "PutIfAbsent" {
			err = local.PutIfAbsent(t.Context(), "a/b/c", []byte("x"))
		} else if w, failure := local.Create(t.Context(), "a/b/c"); failure != nil {
			err = failure
		} else {
			err = w.Commit()
		}
		if want := []string{"a", ".", "a/b/c", "a/b with c in sight"}; err != nil || !slices.Equal(synced, want) {
			t.Errorf("%s synced %q (%v), want %q", name, synced, err, want)
		}
	}
}
