package scan

import "github.com/javelin/javelin/lanceio/dataset"

// Share names one of Parts portions of a table, as Divide makes them. The zero Share is the whole table.
type Share struct{ Part, Parts, Groups int }

// Portion is a run of the rows of one group of fragments.
type Portion struct {
	Group  int
	Ranges []Range
}

// Range is offsets Start to End of a fragment.
type Range struct {
	Fragment   uint32
	Start, End int64
	// Live estimates the rows in it that are not deleted. It is exact for a whole fragment.
	Live int64
}

// Divide cuts a table into parts portions that hold every row once. A fragment's
// group follows from its id alone, so writes do not move it. Groups get portions in
// proportion to their live rows, and take turns, so that any few in a row spread
// over them. With one group the portions are in table order.
//
// Tickets rely on every server dividing alike.
func Divide(snapshot *dataset.Snapshot, parts, groups int) []Portion {
	type group struct {
		ranges []Range
		live   int64
		parts  []int
	}
	all := make([]group, max(1, min(groups, parts)))
	for _, whole := range wholeRanges(snapshot) {
		g := &all[int(whole.Fragment)%len(all)]
		g.ranges, g.live = append(g.ranges, whole), g.live+whole.Live
	}
	portions := make([]Portion, parts)
	for part := range portions {
		busiest := &all[0]
		for i := range all {
			if g := &all[i]; g.live > 0 && (busiest.live == 0 || g.live*int64(len(busiest.parts)) > busiest.live*int64(len(g.parts))) {
				busiest, portions[part].Group = g, i
			}
		}
		busiest.parts = append(busiest.parts, part)
	}
	for _, g := range all {
		for i, part := range g.parts {
			wanted := g.live / int64(len(g.parts)-i)
			portions[part].Ranges, g.ranges = takeRows(g.ranges, wanted)
			g.live -= wanted
		}
	}
	return portions
}

func wholeRanges(snapshot *dataset.Snapshot) (ranges []Range) {
	for _, fragment := range snapshot.Fragments() {
		if live := fragment.LiveRows(); live > 0 {
			ranges = append(ranges, Range{fragment.ID, 0, fragment.PhysicalRows, live})
		}
	}
	return ranges
}

// takeRows cuts so many live rows off the front, as if deletions were spread evenly.
func takeRows(ranges []Range, wanted int64) (taken, rest []Range) {
	for wanted > 0 {
		head := ranges[0]
		if head.Live <= wanted {
			ranges = ranges[1:]
		} else {
			head.End = head.Start + int64(uint64(head.End-head.Start)*uint64(wanted)/uint64(head.Live))
			head.Live = wanted
			ranges[0].Start, ranges[0].Live = head.End, ranges[0].Live-wanted
		}
		taken, wanted = append(taken, head), wanted-head.Live
	}
	return taken, ranges
}

// cutShare is cut for a scan of one share.
func (s *fragmentScan) cutShare() {
	for _, r := range Divide(s.Snapshot, s.Share.Parts, s.Share.Groups)[s.Share.Part].Ranges {
		s.extents = append(s.extents, extent{fragment: r.Fragment, start: r.Start, rows: r.End, firstPart: s.parts})
		s.parts += int((r.End - r.Start + s.partRows - 1) / s.partRows)
	}
	s.parts = max(s.parts, 1)
}
