package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStatAgreesWithOSRoot(t *testing.T) {
	outer := t.TempDir()
	root, long := filepath.Join(outer, "root"), "dir/"+strings.Repeat("n", 252)
	check(t, os.MkdirAll(filepath.Join(root, "dir"), 0o755))
	for _, name := range []string{"../outside", "dir/file", long} {
		check(t, os.WriteFile(filepath.Join(root, name), []byte(name), 0o644))
	}
	for name, target := range map[string]string{"near": "dir", "up": "..", "absolute": outer, "dangling": "none"} {
		check(t, os.Symlink(target, filepath.Join(root, name)))
	}
	s := openLocal(t, root)
	for _, path := range []string{"dir", "dir/file", long, "dir/none", "dir/file/x", "near", "near/file", "up", "up/outside", "absolute/outside", "dangling"} {
		for range 2 { // the second time, the kernel has the path in memory
			got, err := s.Stat(t.Context(), path)
			if want, wantErr := s.root.Stat(path); (err == nil) != (wantErr == nil) || err == nil && got != infoOf(path, want) {
				t.Errorf("%s: got %v, %v; want %v, %v", path, got, err, want, wantErr)
			}
		}
	}
}
