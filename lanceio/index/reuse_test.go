package index

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/pb/tablepb"
)

// The index was built on 600 rows, 100 to a fragment. Ids ending in 0, then in
// 1, were deleted, each time before a compaction.
func checkRemapped(t *testing.T, s *dataset.Snapshot) {
	segment := segmentOf(t, s, "id_idx")
	live := must(segment.LiveRows(t.Context(), s))
	if !segment.Remaps() || live.Len() != 480 {
		t.Fatalf("the segment answers for %d rows of fragments %v", live.Len(), segment.Fragments)
	}
	for id := range uint32(600) {
		row, ok := segment.Remap(dataset.RowID(dataset.Addr(id/100, id%100)))
		if ok != (id%10 > 1) || ok && !live.Contains(row) {
			t.Fatalf("id %d maps to %d, %v", id, row, ok)
		}
		if ok {
			if got := must(s.Take(t.Context(), []dataset.RowID{row}, []int32{0})).Column(0).(*array.Int64).Value(0); got != int64(id) {
				t.Fatalf("id %d maps to the row of %d", id, got)
			}
		}
	}
}

func TestRowsAreFollowedThroughCompactions(t *testing.T) { checkRemapped(t, open(t, "reuse", 0)) }

func reuseContent(t testing.TB, s *dataset.Snapshot) []byte {
	content, _, err := readReuse(t.Context(), s, segmentOf(t, s, fragmentReuseName).Proto)
	return must(proto.Marshal(must(content, err)))
}

func TestReuseDetailsInAFileOfTheirOwn(t *testing.T) {
	s := open(t, "reuse", 0)
	content := reuseContent(t, s)
	put(t, s, segmentOf(t, s, fragmentReuseName).Dir+"/details.binpb", content)
	checkRemapped(t, edited(t, s, fragmentReuseName, func(s segments) {
		s[0].IndexDetails.Value = must(proto.Marshal(&tablepb.FragmentReuseIndexDetails{
			Content: &tablepb.FragmentReuseIndexDetails_External{External: &tablepb.ExternalFile{Path: "details.binpb", Size: uint64(len(content))}},
		}))
	}))
}

func TestPartOfACompactedGroupCoversNothing(t *testing.T) {
	s := open(t, "reuse", 0)
	first := segmentOf(t, open(t, "reuse", 2), "id_idx").Covers.Clone()
	first.Remove(0)
	s = edited(t, s, "id_idx", func(s segments) { s[0].FragmentBitmap = must(first.ToBytes()) })
	if fragments := segmentOf(t, s, "id_idx").Fragments; !fragments.IsEmpty() {
		t.Errorf("it answers for %v", fragments)
	}
}

func FuzzReuse(f *testing.F) {
	f.Add(reuseContent(f, open(f, "reuse", 0)))
	f.Fuzz(func(t *testing.T, data []byte) {
		content := &tablepb.FragmentReuseIndexDetails_InlineContent{}
		if proto.Unmarshal(data, content) != nil {
			return
		}
		r, err := parseReuse(content)
		if r == nil || err != nil {
			return
		}
		for id, moved := range r.moved {
			if moved.survivors != nil && !moved.survivors.IsEmpty() {
				if addr, ok := r.remap(dataset.Addr(id, moved.survivors.Maximum())); !ok && addr != 0 {
					t.Errorf("a row that is gone has the address %v", addr)
				}
			}
		}
	})
}
