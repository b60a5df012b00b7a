package store

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/errs"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantKind(t testing.TB, what string, err error, kind errs.Kind) {
	t.Helper()
	if !errs.Is(err, kind) {
		t.Errorf("%s: got %v, want a %s error", what, err, kind)
	}
}

func openLocal(t testing.TB, dir string) *Local {
	l, err := OpenLocal(dir)
	check(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func eachStore(t *testing.T, test func(*testing.T, Store)) {
	t.Run("local", func(t *testing.T) { test(t, openLocal(t, t.TempDir())) })
	t.Run("memory", func(t *testing.T) { test(t, NewMemory()) })
}

func readAt(t testing.TB, s Store, path string, off int64, n int) string {
	t.Helper()
	got := make([]byte, n)
	check(t, s.ReadAt(t.Context(), path, got, off))
	return string(got)
}

func listed(t testing.TB, s Store, prefix string) (paths []string) {
	for info, err := range s.List(t.Context(), prefix) {
		check(t, err)
		paths = append(paths, info.Path)
	}
	return paths
}

func TestReads(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		ctx := t.Context()
		check(t, s.PutIfAbsent(ctx, "a/b", []byte("hello")))
		if got := readAt(t, s, "a/b", 1, 3); got != "ell" {
			t.Errorf("read %q", got)
		}
		data, info, err := s.ReadFile(ctx, "a/b", 5)
		if stat, _ := s.Stat(ctx, "a/b"); string(data) != "hello" || info != stat || info.Size != 5 {
			t.Errorf("read %q, %+v, %v", data, info, err)
		}
		_, _, err = s.ReadFile(ctx, "a/b", 4)
		wantKind(t, "over the limit", err, errs.Exhausted)
		for _, off := range []int64{-1, 3, math.MaxInt64} {
			wantKind(t, fmt.Sprint("offset ", off), s.ReadAt(ctx, "a/b", make([]byte, 3), off), errs.Corrupt)
		}
		wantKind(t, "below a file", s.ReadAt(ctx, "a/b/c", nil, 0), errs.NotFound)
		check(t, s.Delete(ctx, "a/b"))
		check(t, s.Delete(ctx, "a/b"))
		wantKind(t, "deleted", s.ReadAt(ctx, "a/b", make([]byte, 1), 0), errs.NotFound)
	})
}

func TestListings(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		all := []string{"a.b/x", "a/b/c", "a/b/d", "a/c", "a0"}
		for _, path := range all {
			check(t, s.PutIfAbsent(t.Context(), path, nil))
		}
		for prefix, want := range map[string][]string{"": all, "a": all, "a/": all[1:4], "a/b/c": all[1:2], "z/": nil} {
			if got := listed(t, s, prefix); !slices.Equal(got, want) {
				t.Errorf("List(%q) = %q", prefix, got)
			}
		}
		for dir, want := range map[string][]Entry{
			"":  {{"a", true}, {"a.b", true}, {"a0", false}},
			"a": {{"b", true}, {"c", false}},
			"z": nil, "a0": nil,
		} {
			if got, err := s.ListDir(t.Context(), dir); err != nil || !slices.Equal(got, want) {
				t.Errorf("ListDir(%q) = %v, %v", dir, got, err)
			}
		}
	})
}

func TestAFileIsUnseenUntilCommitted(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		write := func(text string) Writer {
			w, err := s.Create(t.Context(), "d/f")
			check(t, err)
			_, err = w.Write([]byte(text))
			check(t, err)
			return w
		}
		first := write("one")
		_, err := s.Stat(t.Context(), "d/f")
		wantKind(t, "before Commit", err, errs.NotFound)
		check(t, first.Commit())
		check(t, first.Abort())
		check(t, write("two").Abort())
		before := readAt(t, s, "d/f", 0, 3)
		check(t, write("new").Commit())
		if after, files := readAt(t, s, "d/f", 0, 3), listed(t, s, ""); before != "one" || after != "new" || len(files) != 1 {
			t.Errorf("read %q then %q, among %q", before, after, files)
		}
	})
}

func TestOneRivalWinsPutIfAbsent(t *testing.T) {
	eachStore(t, func(t *testing.T, s Store) {
		var wins, winner atomic.Int32
		var rivals sync.WaitGroup
		for i := range int32(8) {
			rivals.Go(func() {
				if err := s.PutIfAbsent(t.Context(), "v/1", []byte{byte(i)}); err != nil {
					wantKind(t, "a loser", err, errs.Exists)
					return
				}
				wins.Add(1)
				winner.Store(i)
			})
		}
		rivals.Wait()
		if wins.Load() != 1 || readAt(t, s, "v/1", 0, 1)[0] != byte(winner.Load()) || len(listed(t, s, "")) != 1 {
			t.Errorf("%d winners left %q", wins.Load(), listed(t, s, ""))
		}
	})
}

func TestNoPathLeavesTheRoot(t *testing.T) {
	outer := t.TempDir()
	root := filepath.Join(outer, "root")
	check(t, os.Mkdir(root, 0o755))
	check(t, os.WriteFile(filepath.Join(outer, "outside"), []byte("x"), 0o644))
	check(t, os.Symlink("..", filepath.Join(root, "up")))
	check(t, os.Symlink(outer, filepath.Join(root, "absolute")))
	s, ctx := openLocal(t, root), t.Context()
	for _, path := range []string{"../outside", "a/../../outside", filepath.Join(outer, "outside"), "up/outside", "absolute/outside", "", "a\x00"} {
		wantKind(t, "read "+path, s.ReadAt(ctx, path, make([]byte, 1), 0), errs.Denied)
		wantKind(t, "put "+path, s.PutIfAbsent(ctx, path, nil), errs.Denied)
		wantKind(t, "delete "+path, s.Delete(ctx, path), errs.Denied)
	}
	if entries, err := s.ListDir(ctx, ""); len(entries) > 0 || err != nil {
		t.Errorf("listed %v, %v", entries, err)
	}
}

func TestKeptDescriptorsFollowReplacedFiles(t *testing.T) {
	dir := t.TempDir()
	replace := func(text string) {
		check(t, os.WriteFile(filepath.Join(dir, "next"), []byte(text), 0o644))
		check(t, os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "f")))
	}
	synctest.Test(t, func(t *testing.T) {
		s := openLocal(t, dir)
		want := func(text string) {
			t.Helper()
			if got := readAt(t, s, "f", 0, len(text)); got != text {
				t.Errorf("read %q, want %q", got, text)
			}
		}
		replace("cut")
		want("cut")
		replace("repaired")
		want("repaired")
		replace("seen by Stat")
		_, err := s.Stat(t.Context(), "f")
		check(t, err)
		want("seen")
		replace("late")
		time.Sleep(2 * keepFor)
		want("late")
	})
}

func TestKeptDescriptorsAreBounded(t *testing.T) {
	dir := t.TempDir()
	const files = maxKeptFiles + 50
	for i := range files {
		check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), fmt.Appendf(nil, "%04d", i), 0o644))
	}
	s := openLocal(t, dir)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			got := make([]byte, 4)
			for i := range 3 * files {
				if err := s.ReadAt(t.Context(), fmt.Sprint(i%files), got, 0); err != nil || string(got) != fmt.Sprintf("%04d", i%files) {
					t.Errorf("file %d: %q, %v", i%files, got, err)
				}
			}
		})
	}
	readers.Wait()
	s.kept.mu.RLock()
	defer s.kept.mu.RUnlock()
	if len(s.kept.files) > maxKeptFiles {
		t.Errorf("%d descriptors are kept", len(s.kept.files))
	}
}

func TestReadRanges(t *testing.T) {
	s, data := NewMemory(), make([]byte, 40_000)
	for i := range data {
		data[i] = byte(i * 31 >> 3)
	}
	check(t, s.PutIfAbsent(t.Context(), "f", data))

	ctx, counts := budget.WithIO(t.Context())
	_, err := ReadRanges(ctx, s, "f", []Range{{30_000, 10}, {100, 10}, {0, 10}, {15_000, 0}})
	if err != nil || counts.Reads.Load() != 2 || counts.Bytes.Load() != 120 {
		t.Errorf("%d reads of %d bytes, %v", counts.Reads.Load(), counts.Bytes.Load(), err)
	}
	_, err = ReadRanges(ctx, s, "f", []Range{{math.MaxInt64, 2}})
	wantKind(t, "an overflowing range", err, errs.Corrupt)

	rapid.Check(t, func(r *rapid.T) {
		ranges := rapid.SliceOf(rapid.Custom(func(r *rapid.T) Range {
			return Range{rapid.Int64Range(0, 39_000).Draw(r, "off"), rapid.Int64Range(0, 1000).Draw(r, "len")}
		})).Draw(r, "ranges")
		pieces, err := ReadRanges(ctx, s, "f", ranges)
		for i, want := range ranges {
			if err != nil || !bytes.Equal(pieces[i], data[want.Off:want.End()]) {
				r.Fatalf("range %v is wrong: %v", want, err)
			}
		}
	})
}
