package maintain

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/store"
	"github.com/javelin/javelin/pb/tablepb"
)

const (
	// orphanAge is how long a file that no version has ever listed is taken to
	// belong to a write in flight. Lance waits as long.
	orphanAge = 7 * 24 * time.Hour
	// commitAge is how long a transaction file without a version is taken to be
	// of a commit in flight.
	commitAge           = 2 * time.Minute
	maxTransactionBytes = 1 << 30
)

// Removed is what Cleanup did.
type Removed struct {
	Versions, Files int
	Bytes           int64
}

// Cleanup removes the versions committed before a time, and the files that only
// they use. It keeps the latest version, tagged ones, whatever a branch uses,
// and the files of writes in flight.
func Cleanup(ctx context.Context, table *dataset.Table, before time.Time) (Removed, error) {
	// Without caches, so that a long history evicts nothing.
	c := &cleanup{Table: dataset.Open(table.Store(), table.Path(), dataset.Caches{}), listed: fileSet{}, started: time.Now()}
	var old []uint64
	err := c.eachVersion(ctx, "", func(s *dataset.Snapshot) error {
		if s.Timestamp().Before(before) {
			old = append(old, s.Version())
		}
		if err := s.CheckWritable(); err != nil {
			return err
		}
		return c.listed.add(s)
	})
	if err != nil {
		return Removed{}, err
	}
	// A commit in flight must find taken every number that came after its base.
	pending, err := c.pendingCommits(ctx)
	if err != nil {
		return Removed{}, err
	}
	for _, name := range pending {
		digits, _, _ := strings.Cut(path.Base(name), "-")
		if base, err := strconv.ParseUint(digits, 10, 64); err == nil {
			old = slices.DeleteFunc(old, func(version uint64) bool { return version >= base })
		}
	}
	// Versions go before their files, so that each one that exists is whole.
	gone, err := c.RemoveVersions(ctx, old)
	c.removed.Versions = len(gone)
	if err != nil {
		return c.removed, err
	}
	if restoring, err := c.restoresAny(ctx, gone); restoring || err != nil {
		return c.removed, err
	}
	err = c.removeFiles(ctx, before)
	return c.removed, err
}

type cleanup struct {
	*dataset.Table
	started time.Time
	// listed has the files of every version that existed at the start.
	listed  fileSet
	removed Removed
}

func (c *cleanup) folder(name string) string { return path.Join(c.Path(), name) + "/" }

func (c *cleanup) eachVersion(ctx context.Context, branch string, visit func(*dataset.Snapshot) error) error {
	latest, err := c.Snapshot(ctx, dataset.Ref{Branch: branch})
	if err != nil {
		return err
	}
	versions, err := latest.Table().VersionNumbers(ctx)
	if err != nil {
		return err
	}
	for i, version := range versions {
		s, err := latest.Table().Snapshot(ctx, dataset.Ref{Version: version})
		if errs.Is(err, errs.NotFound) {
			if i < len(versions)-1 {
				continue // another cleanup removed it
			}
			return errs.New(errs.Conflict, "another program is cleaning up table %s; try again", c.Path())
		}
		if err == nil {
			err = visit(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// pendingCommits returns the fresh transaction files that had no version at the start.
func (c *cleanup) pendingCommits(ctx context.Context) (paths []string, _ error) {
	for info, err := range c.Store().List(ctx, c.folder("_transactions")) {
		if err != nil {
			return nil, err
		}
		if !c.listed[info.Path] && strings.HasSuffix(info.Path, ".txn") && c.started.Sub(info.ModTime) < commitAge {
			paths = append(paths, info.Path)
		}
	}
	return paths, nil
}

// restoresAny reports whether a commit in flight may bring one of the versions back.
func (c *cleanup) restoresAny(ctx context.Context, versions []uint64) (bool, error) {
	pending, err := c.pendingCommits(ctx)
	if err != nil {
		return false, err
	}
	for _, name := range pending {
		data, _, err := c.Store().ReadFile(ctx, name, maxTransactionBytes)
		if err != nil && !errs.Is(err, errs.NotFound) {
			return false, err
		}
		var txn tablepb.Transaction
		if proto.Unmarshal(data, &txn) == nil && txn.GetRestore() != nil && slices.Contains(versions, txn.GetRestore().Version) {
			return true, nil
		}
	}
	return false, nil
}

func (c *cleanup) filesInUse(ctx context.Context) (fileSet, error) {
	branches, err := c.Branches(ctx)
	if err != nil {
		return nil, err
	}
	used := fileSet{}
	for _, branch := range append(branches, dataset.Branch{}) {
		err := c.eachVersion(ctx, branch.Name, func(s *dataset.Snapshot) error {
			// A branch finds the table's files by an absolute path, which a move breaks.
			if branch.Name != "" && !reachesItsFiles(s) {
				return errs.New(errs.Unsupported, "branch %q of table %s uses files outside the root, so cleanup cannot tell which it needs", branch.Name, c.Path())
			}
			return used.add(s)
		})
		if err != nil {
			return nil, err
		}
	}
	return used, nil
}

func reachesItsFiles(s *dataset.Snapshot) bool {
	return !slices.ContainsFunc(s.Manifest().Fragments, func(f *tablepb.DataFragment) bool {
		return slices.ContainsFunc(f.Files, func(file *tablepb.DataFile) bool {
			_, err := s.DataPath(file)
			return err != nil
		})
	})
}

func (c *cleanup) removeFiles(ctx context.Context, before time.Time) error {
	used, err := c.filesInUse(ctx)
	if err != nil {
		return err
	}
	abandoned := func(info store.Info) bool {
		return info.ModTime.Before(before) && c.started.Sub(info.ModTime) > orphanAge
	}
	for _, name := range []string{"data", "_deletions", "_indices", "_transactions", "_versions"} {
		folder := c.folder(name)
		for info, err := range c.Store().List(ctx, folder) {
			if err != nil {
				return err
			}
			owner := ownerOf(folder, info.Path)
			if used[owner] || !c.listed[owner] && !(abandoned(info) && isOurs(name, info.Path)) {
				continue
			}
			if err := c.Store().Delete(ctx, info.Path); err != nil {
				return err
			}
			c.removed.Files++
			c.removed.Bytes += info.Size
			if dir := path.Dir(info.Path); dir+"/" != folder {
				c.Store().Delete(ctx, dir) // goes once it is empty
			}
		}
	}
	return nil
}

// isOurs tells what a writer may have left behind from what a user put there.
func isOurs(folder, file string) bool {
	if folder == "_indices" || strings.HasPrefix(path.Base(file), ".tmp") {
		return true
	}
	return slices.Contains([]string{".lance", ".blob", ".arrow", ".bin", ".txn"}, path.Ext(file))
}

// fileSet holds the paths of files, and the folders of index segments. A data
// file is held without its suffix, which is also the folder of its blobs.
type fileSet map[string]bool

func ownerOf(folder, file string) string {
	name, _, _ := strings.Cut(file[len(folder):], "/")
	return folder + strings.TrimSuffix(name, ".lance")
}

func (set fileSet) add(s *dataset.Snapshot) (failure error) {
	add := func(name string, err error) {
		if err == nil {
			set[strings.TrimSuffix(name, ".lance")] = true
		} else if !errs.Is(err, errs.Denied) { // what lies outside the root is not ours to remove
			failure = err
		}
	}
	if name := s.Manifest().TransactionFile; name != "" {
		add(path.Join(s.Table().Path(), "_transactions", name), nil)
	}
	for _, segment := range s.Indexes() {
		add(s.IndexDir(segment))
	}
	for _, f := range s.Manifest().Fragments {
		for _, file := range f.Files {
			name, err := s.DataPath(file)
			if top, _, nested := strings.Cut(file.Path, "/"); nested && err == nil {
				name = strings.TrimSuffix(name, file.Path) + top
			}
			add(name, err)
		}
		if f.DeletionFile != nil {
			add(s.DeletionPath(f))
		}
		for _, external := range []*tablepb.ExternalFile{f.GetExternalRowIds(), f.GetExternalCreatedAtVersions(), f.GetExternalLastUpdatedAtVersions()} {
			if external != nil {
				add(path.Join(s.Table().Path(), external.Path), nil)
			}
		}
	}
	return failure
}
