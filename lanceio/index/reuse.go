package index

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/pb/tablepb"
)

// reuse is the fragment reuse index: where rows went in compactions that left
// the other indexes as they were. A nil reuse moves nothing.
type reuse struct {
	groups []*rewriteGroup // oldest first
	// A fragment id is never used again, so each was rewritten at most once.
	moved map[uint32]movedFragment
}

// rewriteGroup is fragments that were rewritten together. Their surviving rows
// fill the new fragments in order.
type rewriteGroup struct {
	position       int
	oldIDs, newIDs []uint32
	ends           []uint64 // the rows of the new fragments, summed
}

type movedFragment struct {
	group     *rewriteGroup
	survivors *roaring.Bitmap // nil if none
	before    uint64          // survivors of earlier fragments of the group
}

func loadReuse(ctx context.Context, snapshot *dataset.Snapshot) (*reuse, error) {
	for _, stored := range snapshot.Indexes() {
		if stored.Name != fragmentReuseName {
			continue
		}
		if version := stored.GetIndexVersion(); version > 0 {
			return nil, errs.New(errs.Unsupported, "the fragment reuse index has version %d, which Javelin cannot read; rebuild the table's indexes and clean it up", version)
		}
		content, path, err := readReuse(ctx, snapshot, stored)
		if err != nil {
			return nil, err
		}
		r, err := parseReuse(content)
		if err != nil {
			return nil, errDamagedReuse(path, err)
		}
		return r, nil
	}
	return nil, nil
}

func errDamagedReuse(path string, cause error) error {
	return errs.New(errs.Corrupt, "the fragment reuse index in %s is damaged (%v); restore it from a backup", path, cause)
}

// readReuse returns the index's content, and the file that holds it.
func readReuse(ctx context.Context, snapshot *dataset.Snapshot, stored *tablepb.IndexMetadata) (*tablepb.FragmentReuseIndexDetails_InlineContent, string, error) {
	details := &tablepb.FragmentReuseIndexDetails{}
	if err := proto.Unmarshal(stored.IndexDetails.GetValue(), details); err != nil {
		return nil, "", errDamagedReuse(snapshot.ManifestPath(), err)
	}
	external := details.GetExternal()
	if external == nil {
		return details.GetInline(), snapshot.ManifestPath(), nil
	}
	dir, err := snapshot.IndexDir(stored)
	if err != nil {
		return nil, "", err
	}
	data, err := snapshot.ReadExternal(ctx, dir, external)
	if err != nil {
		return nil, "", err
	}
	content, path := &tablepb.FragmentReuseIndexDetails_InlineContent{}, dir+"/"+external.Path
	if err := proto.Unmarshal(data, content); err != nil {
		return nil, "", errDamagedReuse(path, err)
	}
	return content, path, nil
}

var errBadGroup = errors.New("the rows before and after a compaction do not match")

func parseReuse(content *tablepb.FragmentReuseIndexDetails_InlineContent) (*reuse, error) {
	versions := content.GetVersions()
	sort.SliceStable(versions, func(a, b int) bool { return versions[a].DatasetVersion < versions[b].DatasetVersion })
	r := &reuse{moved: map[uint32]movedFragment{}}
	for _, version := range versions {
		for _, group := range version.Groups {
			if err := r.addGroup(group); err != nil {
				return nil, err
			}
		}
	}
	if len(r.groups) == 0 {
		return nil, nil
	}
	return r, nil
}

func (r *reuse) addGroup(stored *tablepb.FragmentReuseIndexDetails_Group) error {
	group := &rewriteGroup{position: len(r.groups)}
	r.groups = append(r.groups, group)
	for _, old := range stored.OldFragments {
		group.oldIDs = append(group.oldIDs, uint32(old.Id))
		r.moved[uint32(old.Id)] = movedFragment{group: group}
	}
	var newRows, survivors uint64
	for _, fragment := range stored.NewFragments {
		newRows += min(fragment.PhysicalRows, math.MaxUint32)
		group.newIDs, group.ends = append(group.newIDs, uint32(fragment.Id)), append(group.ends, newRows)
	}
	// A 64-bit bitmap is a count, then each upper half with a 32-bit bitmap.
	data := stored.ChangedRowAddrs
	if len(data) < 8 {
		return errBadGroup
	}
	count := binary.LittleEndian.Uint64(data)
	for data = data[8:]; count > 0; count-- {
		if len(data) < 4 {
			return errBadGroup
		}
		id := binary.LittleEndian.Uint32(data)
		offsets, rest, err := dataset.ParseBitmap(data[4:])
		if err != nil {
			return err
		}
		if r.moved[id].group != group {
			return errBadGroup
		}
		r.moved[id] = movedFragment{group, offsets, survivors}
		data, survivors = rest, survivors+offsets.GetCardinality()
	}
	if survivors != newRows {
		return errBadGroup
	}
	return nil
}

func (r *reuse) remap(addr dataset.RowAddr) (dataset.RowAddr, bool) {
	for last := -1; ; {
		from, ok := r.moved[addr.Fragment()]
		if !ok || from.group.position <= last {
			return addr, true
		}
		if from.survivors == nil || !from.survivors.Contains(addr.Offset()) {
			return 0, false
		}
		group, row := from.group, from.before+from.survivors.Rank(addr.Offset())-1
		i := sort.Search(len(group.ends), func(i int) bool { return group.ends[i] > row })
		if i > 0 {
			row -= group.ends[i-1]
		}
		addr, last = dataset.Addr(group.newIDs[i], uint32(row)), group.position
	}
}

// remapFragments changes a segment's fragments to those that their rows went
// to. Where it had only part of a group, it has all of no new fragment.
func (r *reuse) remapFragments(fragments *roaring.Bitmap) {
	if r == nil {
		return
	}
	for _, group := range r.groups {
		had := 0
		for _, id := range group.oldIDs {
			if fragments.CheckedRemove(id) {
				had++
			}
		}
		if had > 0 && had == len(group.oldIDs) {
			fragments.AddMany(group.newIDs)
		}
	}
}

func (r *reuse) size() (size int64) {
	if r == nil {
		return 0
	}
	for _, group := range r.groups {
		size += int64(96 + 48*len(group.oldIDs) + 12*len(group.newIDs))
	}
	for _, fragment := range r.moved {
		if fragment.survivors != nil {
			size += dataset.BitmapSize(fragment.survivors)
		}
	}
	return size
}
