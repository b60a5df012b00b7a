package text

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/index/text/internal/fst"
	"github.com/javelin/javelin/lanceio/schema"
)

// A collector makes a part of the rows that it is given, from any goroutines.
type collector struct {
	*analyzer
	withPositions bool

	mu     sync.Mutex
	memory *budget.Reservation
	ids    map[string]uint32
	terms  []string
	runs   []*run
	idle   []vocabulary
}

// vocabulary remembers the term id of each token that one goroutine has met.
type vocabulary map[string]uint32

const dropped = ^uint32(0)

// run is the documents of one batch, with their terms end to end.
type run struct {
	rows                      []dataset.RowID
	lengths, terms, positions []uint32
}

// About what each of these takes at the height of making a part.
const (
	bytesPerDocument = 32
	bytesPerToken    = 16
	bytesPerPosition = 16
	bytesPerWord     = 200
)

// chargeStep is about the most that a goroutine collects before it reserves the memory.
const chargeStep = 256 << 10

func newCollector(ctx context.Context, a *analyzer, withPositions bool) *collector {
	return &collector{analyzer: a, withPositions: withPositions, memory: budget.Reserve(ctx, "indexing text"), ids: map[string]uint32{}}
}

func (c *collector) held() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.memory.Held()
}

// add takes a batch of row ids and the field's top-level column. newID may be nil.
func (c *collector) add(rows arrow.RecordBatch, field *schema.Field, newID func(dataset.RowID) (dataset.RowID, bool)) error {
	known := vocabulary{}
	c.mu.Lock()
	if last := len(c.idle) - 1; last >= 0 {
		known, c.idle = c.idle[last], c.idle[:last]
	}
	c.mu.Unlock()

	// N-grams make a batch many times larger, so it is charged for as it grows.
	r, size := &run{}, 0
	var err error
	emit := func(token string, position uint32) {
		if err == nil && size >= chargeStep {
			size, err = 0, c.memory.Grow(int64(size))
		}
		if err != nil {
			return
		}
		id, ok := known[token]
		if !ok {
			token = strings.Clone(token)
			id = c.intern(token)
			known[token] = id
			size += bytesPerWord + 2*len(token)
		}
		if id != dropped {
			if r.terms, size = append(r.terms, id), size+bytesPerToken; c.withPositions {
				r.positions, size = append(r.positions, position), size+bytesPerPosition
			}
		}
	}
	path := descend(rows.Column(1), field)
	texts := path[len(path)-1]
	for row, stored := range rows.Column(0).(*array.Uint64).Values() {
		id, wanted := dataset.RowID(stored), !slices.ContainsFunc(path, func(a arrow.Array) bool { return a.IsNull(row) })
		if wanted && newID != nil {
			id, wanted = newID(id)
		}
		if !wanted {
			continue
		}
		before := len(r.terms)
		if c.split(textAt(texts, row), emit); len(r.terms) > before {
			r.rows, r.lengths = append(r.rows, id), append(r.lengths, uint32(len(r.terms)-before))
		}
		if err != nil {
			return err
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.idle = append(c.idle, known); len(r.rows) > 0 {
		c.runs = append(c.runs, r)
	}
	return c.memory.Grow(int64(size + bytesPerDocument*len(r.rows)))
}

func (c *collector) intern(token string) uint32 {
	term, kept := c.term(token)
	if !kept {
		return dropped
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	id, ok := c.ids[term]
	if !ok {
		id = uint32(len(c.terms))
		c.ids[term], c.terms = id, append(c.terms, term)
	}
	return id
}

// memoryLists has the postings of all terms, end to end in the order of the terms.
type memoryLists struct {
	all     postings
	spans   []span
	lengths []uint32
	// termBytes is the length of all terms together.
	termBytes int
}

type span struct{ from, to uint32 }

func (l *memoryLists) list(term int) postings {
	s := l.spans[term]
	p := postings{docs: l.all.docs[s.from:s.to], freqs: l.all.freqs[s.from:s.to]}
	if l.all.starts != nil {
		p.starts, p.positions = l.all.starts[s.from:s.to], l.all.positions
	}
	return p
}

func (l *memoryLists) postings(_ context.Context, term uint64, _ bool) (*postings, error) {
	p := l.list(int(term))
	p.findPeaks(l.lengths)
	return &p, nil
}

// finish sorts the tokens by term, by counting. The collector is then spent.
func (c *collector) finish() (*part, *memoryLists) {
	slices.SortFunc(c.runs, func(x, y *run) int { return cmp.Compare(x.rows[0], y.rows[0]) })
	p, counts := &part{}, make([]uint32, len(c.terms))
	for _, r := range c.runs {
		p.rows, p.lengths = append(p.rows, r.rows...), append(p.lengths, r.lengths...)
		for _, id := range r.terms {
			counts[id]++
		}
	}
	slices.Sort(c.terms)
	l := &memoryLists{spans: make([]span, len(c.terms)), lengths: p.lengths}
	next := make([]uint32, len(c.terms))
	for i, term := range c.terms {
		id := c.ids[term]
		next[id] = uint32(p.tokens)
		p.tokens += int64(counts[id])
		l.spans[i].to = uint32(p.tokens)
		l.termBytes += len(term)
	}
	docs, doc := make([]uint32, p.tokens), uint32(0)
	if c.withPositions {
		l.all.positions, l.all.starts = make([]uint32, p.tokens), make([]uint32, 0, p.tokens)
	}
	for _, r := range c.runs {
		token := 0
		for _, length := range r.lengths {
			for end := token + int(length); token < end; token++ {
				at := &next[r.terms[token]]
				if docs[*at] = doc; c.withPositions {
					l.all.positions[*at] = r.positions[token]
				}
				*at++
			}
			doc++
		}
	}
	l.countRepeats(docs)
	p.terms, p.lists = fst.Build(c.terms), l
	c.ids, c.terms, c.runs, c.idle = nil, nil, nil, nil
	return p, l
}

// countRepeats turns the document of each token into postings, in place. It
// expects each span to end where its term's tokens do.
func (l *memoryLists) countRepeats(docs []uint32) {
	all := &l.all
	all.docs, all.freqs = docs[:0], make([]uint32, 0, len(docs))
	token := uint32(0)
	for i, s := range l.spans {
		from := len(all.docs)
		for ; token < s.to; token++ {
			if last := len(all.docs) - 1; last >= from && all.docs[last] == docs[token] {
				all.freqs[last]++
				continue
			}
			if all.docs, all.freqs = append(all.docs, docs[token]), append(all.freqs, 1); all.starts != nil {
				all.starts = append(all.starts, token)
			}
		}
		l.spans[i] = span{uint32(from), uint32(len(all.docs))}
	}
}
