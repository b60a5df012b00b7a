package index

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
)

// Statistics is what an index covers, and what its files hold.
type Statistics struct {
	Name, Type                           string
	IndexedRows, UnindexedRows           int64
	IndexedFragments, UnindexedFragments int64
	// Segments has a JSON object for each: its UUID, its live rows, and figures
	// that depend on its kind, such as the sizes of partitions.
	Segments []json.RawMessage
}

// StatisticsOf opens the index of that name.
func StatisticsOf(ctx context.Context, snapshot *dataset.Snapshot, name string) (Statistics, error) {
	x, err := ByName(ctx, snapshot, name)
	if err != nil {
		return Statistics{}, err
	}
	d, err := x.Describe(ctx, snapshot)
	if err != nil {
		return Statistics{}, err
	}
	stats := Statistics{Name: x.Name, Type: d.Type}
	for _, segment := range x.Segments {
		rows := liveRows(snapshot, segment.Fragments)
		figures := object{"uuid": segment.UUID, "num_indexed_rows": rows}
		if err := segment.addFigures(ctx, snapshot, figures); err != nil {
			return Statistics{}, err
		}
		text, err := json.Marshal(figures)
		if err != nil {
			return Statistics{}, err
		}
		stats.Segments = append(stats.Segments, text)
		stats.IndexedRows += rows
		stats.IndexedFragments += int64(segment.Fragments.GetCardinality())
	}
	stats.UnindexedRows = snapshot.NumRows() - stats.IndexedRows
	stats.UnindexedFragments = int64(len(snapshot.Fragments())) - stats.IndexedFragments
	return stats, nil
}

// ByName returns the index of that name. Case counts only where it must.
func ByName(ctx context.Context, snapshot *dataset.Snapshot, name string) (*Index, error) {
	indexes, err := List(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	var alike []*Index
	var names []string
	for _, x := range indexes {
		if x.Name == name {
			return x, nil
		} else if strings.EqualFold(x.Name, name) {
			alike = append(alike, x)
		}
		names = append(names, x.Name)
	}
	if len(alike) == 1 {
		return alike[0], nil
	}
	return nil, errs.New(errs.NotFound, "table %s has no index %.300q%s", snapshot.Table().Path(), name, errs.Suggest(name, names))
}

// countedFiles names, for simple kinds, the file whose rows are worth counting.
var countedFiles = map[Kind]struct{ file, figure string }{
	BTree:       {"page_lookup.lance", "num_pages"},
	Bitmap:      {"bitmap_page_lookup.lance", "num_bitmaps"},
	"LabelList": {"bitmap_page_lookup.lance", "num_bitmaps"},
	"NGram":     {"ngram_postings.lance", "num_ngrams"},
	"ZoneMap":   {"zonemap.lance", "num_zones"},
}

func (s *Segment) addFigures(ctx context.Context, snapshot *dataset.Snapshot, figures object) error {
	if counted, ok := countedFiles[s.Kind]; ok && s.mayHave(counted.file) {
		reader, err := s.Open(ctx, snapshot, counted.file)
		if err == nil {
			figures[counted.figure] = reader.Rows()
		}
		return err
	}
	switch s.Kind {
	case Vector:
		return s.addVectorFigures(ctx, snapshot, figures)
	case Inverted:
		return s.addTextFigures(ctx, snapshot, figures)
	}
	return nil
}

func (s *Segment) mayHave(name string) bool {
	for _, f := range s.Proto.Files {
		if f.Path == name {
			return true
		}
	}
	return len(s.Proto.Files) == 0
}

func (s *Segment) addVectorFigures(ctx context.Context, snapshot *dataset.Snapshot, figures object) error {
	facts, err := s.vectorFacts(ctx, snapshot)
	if err != nil {
		return err
	}
	partitions := make([]object, len(facts.partitionSizes))
	for i, size := range facts.partitionSizes {
		partitions[i] = object{"size": size}
	}
	figures["index_type"] = VectorType(facts.details)
	figures["metric_type"] = strings.ToLower(facts.details.MetricType.String())
	figures["num_partitions"], figures["partitions"] = len(partitions), partitions
	return nil
}

func (s *Segment) addTextFigures(ctx context.Context, snapshot *dataset.Snapshot, figures object) error {
	const metadataFile = "metadata.lance"
	prefixes := []string{""} // the oldest layout has one part, and no metadata file
	if _, err := snapshot.Store().Stat(ctx, s.Dir+"/"+metadataFile); !errs.Is(err, errs.NotFound) {
		metadata, err := s.Open(ctx, snapshot, metadataFile)
		if err != nil {
			return err
		}
		var parts []uint64
		if err := json.Unmarshal([]byte(metadataOf(metadata, "partitions")), &parts); err != nil {
			return s.errDamaged(metadataFile, err)
		}
		prefixes = nil
		for _, part := range parts {
			prefixes = append(prefixes, fmt.Sprintf("part_%d_", part))
		}
	}
	var documents int64
	for _, prefix := range prefixes {
		docs, err := s.Open(ctx, snapshot, prefix+"docs.lance")
		if err != nil {
			return err
		}
		documents += docs.Rows()
	}
	figures["num_partitions"], figures["num_docs"] = len(prefixes), documents
	return nil
}
