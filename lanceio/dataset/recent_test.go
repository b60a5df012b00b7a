package dataset

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/errs"
)

func TestRecentLagsOnlyBehindOtherProgramsAndOnlyForItsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		theirs := newPoints(t, false)
		table := Open(theirs.Store(), "t.lance", Caches{Metadata: cache.New(1 << 20)})
		sees := func(after time.Duration, version uint64) *Snapshot {
			t.Helper()
			time.Sleep(after)
			s := must(table.Recent(background, 0, time.Minute))
			if s.Version() != version {
				t.Fatalf("saw version %d, want %d", s.Version(), version)
			}
			return s
		}
		sees(0, 1)
		must(commitOp(theirs, Append{writerOf(theirs, 30)}))
		sees(59*time.Second, 1)
		ours := sees(time.Second, 2)
		must(commitOp(ours, Append{writerOf(ours, 31)}))
		sees(time.Second, 3)
		if pinned := must(table.Recent(background, 1, time.Minute)); pinned.Version() != 1 {
			t.Errorf("the pin gave version %d", pinned.Version())
		}
		check(t, table.Drop(background))
		if _, err := table.Recent(background, 0, time.Minute); !errs.Is(err, errs.NotFound) {
			t.Errorf("after the drop: %v", err)
		}
	})
}
