package vector

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/file"
	"github.com/javelin/javelin/pb/indexpb"
)

// A graph is HNSW over the rows of one partition.
type graph struct {
	entry uint32
	// ground has the links of every row, and upper those of the rows on levels 1 and up.
	ground [][]uint32
	upper  []map[uint32][]uint32
}

func (g *graph) links(level int, row uint32) []uint32 {
	if level == 0 {
		return g.ground[row]
	}
	return g.upper[level-1][row]
}

func (g *graph) setLinks(level int, row uint32, links []uint32) {
	if level == 0 {
		g.ground[row] = links
	} else {
		g.upper[level-1][row] = links
	}
}

func (g *graph) bytes() (size int64) {
	for _, links := range g.ground {
		size += 32 + 5*int64(len(links)) // a fifth more stands for the upper levels
	}
	return size
}

type graphSettings struct {
	MaxLevel     int `json:"max_level"`
	Connections  int `json:"m"`
	Construction int `json:"ef_construction"`
	Prefetch     int `json:"prefetch_distance"`
}

type graphHeader struct {
	Entry    uint32        `json:"entry_point"`
	Settings graphSettings `json:"params"`
	// Levels holds the first row of each level, and the end of the last.
	Levels []int `json:"level_offsets"`
}

var graphFields = []arrow.Field{
	{Name: "__vector_id", Type: arrow.PrimitiveTypes.Uint32, Nullable: true},
	{Name: "__neighbors", Type: arrow.ListOf(arrow.PrimitiveTypes.Uint32), Nullable: true},
	{Name: "_distance", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32), Nullable: true},
}

// storedGraphs are those of a segment's model file.
type storedGraphs struct {
	headers     []graphHeader
	ranges      []file.Range
	rows, links *file.Column
}

func (s *Segment) readGraphs(r *file.Reader, ivf *indexpb.IVF) (err error) {
	g := &storedGraphs{}
	if g.ranges, err = rangesOf(ivf, s.count(), r.Rows()); err != nil {
		return err
	}
	if g.headers, err = readNested[graphHeader](r, graphsKey); err != nil {
		return err
	}
	if len(g.headers) != s.count() {
		return errs.New(errs.Corrupt, "it has %d partitions but %d graphs", s.count(), len(g.headers))
	}
	if g.rows, err = columnOfType(r, graphFields[0].Name, graphFields[0].Type); err != nil {
		return err
	}
	s.graphs, s.graph = g, &defaultGraph
	for i := range g.headers {
		if settings := &g.headers[i].Settings; g.ranges[i].End > g.ranges[i].Start && settings.isValid() {
			s.graph = settings
		}
	}
	g.links, err = columnOfType(r, graphFields[1].Name, graphFields[1].Type)
	return err
}

func (s *storedGraphs) read(ctx context.Context, partition, count int) (*graph, error) {
	var columns [2]arrow.Array
	err := both(func(i int) (err error) {
		columns[i], err = [...]*file.Column{s.rows, s.links}[i].Read(ctx, s.ranges[partition])
		return err
	})
	if err != nil {
		return nil, err
	}
	header, rows, lists := s.headers[partition], columns[0].(*array.Uint32).Values(), columns[1].(*array.List)
	links := lists.ListValues().(*array.Uint32).Values()
	damaged := errs.New(errs.Corrupt, "the graph of partition %d does not fit its %d rows", partition, count)
	for _, row := range append(append([]uint32{header.Entry}, rows...), links...) {
		if int64(row) >= int64(count) {
			return nil, damaged
		}
	}
	g := &graph{entry: header.Entry, ground: make([][]uint32, count)}
	for level := 0; level+1 < len(header.Levels); level++ {
		from, to := header.Levels[level], header.Levels[level+1]
		if from < 0 || to < from || to > len(rows) {
			return nil, damaged
		} else if from == to {
			break
		} else if level > 0 {
			g.upper = append(g.upper, make(map[uint32][]uint32, to-from))
		}
		for i := from; i < to; i++ {
			start, end := lists.ValueOffsets(i)
			g.setLinks(level, rows[i], links[start:end])
		}
	}
	return g, nil
}

// stored returns the graph's header, and its rows of the model file.
func (g *graph) stored(settings graphSettings, distance func(a, b uint32) float32) (graphHeader, arrow.RecordBatch) {
	header := graphHeader{Entry: g.entry, Settings: settings, Levels: []int{0}}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(graphFields, nil))
	defer builder.Release()
	rows, links, distances := builder.Field(0).(*array.Uint32Builder), builder.Field(1).(*array.ListBuilder), builder.Field(2).(*array.ListBuilder)
	for level := range settings.MaxLevel {
		for row := uint32(0); int(row) < len(g.ground) && level <= len(g.upper); row++ {
			if level > 0 {
				if _, present := g.upper[level-1][row]; !present {
					continue
				}
			}
			rows.Append(row)
			links.Append(true)
			distances.Append(true)
			for _, other := range g.links(level, row) {
				links.ValueBuilder().(*array.Uint32Builder).Append(other)
				distances.ValueBuilder().(*array.Float32Builder).Append(distance(row, other))
			}
		}
		header.Levels = append(header.Levels, rows.Len())
	}
	return header, builder.NewRecordBatch()
}
