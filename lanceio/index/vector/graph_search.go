package vector

import "github.com/javelin/javelin/lanceio/dataset"

// A walk is the working memory of a search in a graph. Its hits name rows of the partition.
type walk struct {
	visited   []uint64
	frontier  []Hit // a heap with the nearest on top
	found     Best
	fresh     []uint32
	distances []float32
}

// descend goes greedily from the entry down to the given level, and returns where it ends.
func (w *walk) descend(g *graph, to int, measure measurer) uint32 {
	at := g.entry
	least := w.measure(measure, append(w.fresh[:0], at))[0]
	for level := len(g.upper); level > to; {
		from, links := at, g.links(level, at)
		for i, distance := range w.measure(measure, links) {
			if distance < least {
				at, least = links[i], distance
			}
		}
		if at == from {
			level--
		}
	}
	return at
}

func (w *walk) measure(measure measurer, rows []uint32) []float32 {
	w.distances = resized(w.distances, len(rows))
	measure(w.distances, rows)
	return w.distances
}

// explore leaves in w.found the nearest width rows that keep accepts. It gives up,
// returning false, once it has measured more than limit rows.
func (w *walk) explore(g *graph, level int, start uint32, width, limit int, measure measurer, keep func(row int) bool) bool {
	w.visited = resized(w.visited, (len(g.ground)+63)/64)
	clear(w.visited)
	w.found.Reset(width)
	w.frontier = w.frontier[:0]
	for next := []uint32{start}; ; {
		w.fresh = w.fresh[:0]
		for _, row := range next {
			if bit := uint64(1) << (row % 64); w.visited[row/64]&bit == 0 {
				w.visited[row/64] |= bit
				w.fresh = append(w.fresh, row)
			}
		}
		if limit -= len(w.fresh); limit < 0 {
			return false
		}
		for i, distance := range w.measure(measure, w.fresh) {
			if hit := (Hit{ID: dataset.RowID(w.fresh[i]), Distance: distance}); w.found.wouldKeep(hit) {
				if w.push(hit); keep == nil || keep(int(hit.ID)) {
					w.found.Offer(hit)
				}
			}
		}
		if len(w.frontier) == 0 || !w.found.Admits(w.frontier[0].Distance) {
			return true
		}
		next = g.links(level, uint32(w.pop().ID))
	}
}

func (w *walk) push(hit Hit) {
	w.frontier = append(w.frontier, hit)
	at := len(w.frontier) - 1
	for ; at > 0 && hit.before(w.frontier[(at-1)/2]); at = (at - 1) / 2 {
		w.frontier[at] = w.frontier[(at-1)/2]
	}
	w.frontier[at] = hit
}

func (w *walk) pop() Hit {
	hits := w.frontier
	top, last, at := hits[0], hits[len(hits)-1], 0
	w.frontier = hits[:len(hits)-1]
	for child := 1; child < len(w.frontier); at, child = child, 2*child+1 {
		if child+1 < len(w.frontier) && hits[child+1].before(hits[child]) {
			child++
		}
		if !hits[child].before(last) {
			break
		}
		hits[at] = hits[child]
	}
	hits[at] = last
	return top
}

// searchGraph offers the rows that a walk of the partition's graph finds. It
// returns false, having offered none, where a scan is the better way: if the walk
// would see much of the partition, or finds too few rows that are allowed.
func (s *scratch) searchGraph(g *graph, codes graphCodes) bool {
	const rowsPerWidth = 8
	if s.ef >= len(s.ids)/rowsPerWidth {
		return false
	}
	w, measure := &s.walk, codes.measurer(s)
	if absent, present := s.source.asIfAbsent, measure; absent != nil {
		measure = func(out []float32, rows []uint32) {
			present(out, rows)
			for i, row := range rows {
				if absent(s.ids[row]) {
					out[i] = infinity
				}
			}
		}
	}
	allowed := func(row int) bool {
		_, ok := s.allow(row)
		return ok
	}
	if !w.explore(g, 0, w.descend(g, 0, measure), s.ef, len(s.ids)/2, measure, allowed) || w.found.Len() < s.ef {
		return false
	}
	for _, hit := range w.found.hits {
		s.offerRun(int(hit.ID), []float32{hit.Distance})
	}
	return true
}
