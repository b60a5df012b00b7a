package index

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/file"
	"github.com/javelin/javelin/pb/indexpb"
)

const (
	vectorMainFile    = "index.idx"
	vectorStorageFile = "auxiliary.idx"
)

// VectorDetails returns how a vector segment was built. Where the manifest does
// not say, it reads that from the segment's files, once.
func (s *Segment) VectorDetails(ctx context.Context, snapshot *dataset.Snapshot) (*indexpb.VectorIndexDetails, error) {
	if declared := s.declaredVectorDetails(); declared != nil {
		return declared, nil
	}
	facts, err := s.vectorFacts(ctx, snapshot)
	return facts.details, err
}

// vectorFacts is what the metadata of a vector segment's files tells.
type vectorFacts struct {
	details        *indexpb.VectorIndexDetails
	partitionSizes []uint32
}

func (s *Segment) vectorFacts(ctx context.Context, snapshot *dataset.Snapshot) (vectorFacts, error) {
	key := cache.Key{Kind: "vector facts", Path: s.Dir}
	return cache.Get(ctx, snapshot.Caches().Metadata, key, func(ctx context.Context) (vectorFacts, int64, error) {
		facts, found, err := s.readBareVectorFacts(ctx, snapshot)
		if err == nil && !found {
			facts, err = s.readVectorFacts(ctx, snapshot)
		}
		return facts, int64(512 + 4*cap(facts.partitionSizes)), err
	})
}

func (s *Segment) errDamaged(name string, cause error) error {
	return errs.New(errs.Corrupt, "%s/%s is damaged (%v); rebuild index %q", s.Dir, name, cause, s.Name)
}

// readBareVectorFacts reads the oldest layout, which is no Lance file: after
// the partitions come one message, its position, a version of 0.0 or 0.1, and
// the magic.
func (s *Segment) readBareVectorFacts(ctx context.Context, snapshot *dataset.Snapshot) (_ vectorFacts, found bool, _ error) {
	const footerBytes, maxMessageBytes = 16, 1 << 30
	if len(s.Proto.Files) > 1 || s.Dir == "" {
		return vectorFacts{}, false, nil
	}
	st, path := snapshot.Store(), s.Dir+"/"+vectorMainFile
	info, err := st.Stat(ctx, path)
	if err != nil {
		return vectorFacts{}, false, s.explainMissing(err)
	}
	footer, end := make([]byte, footerBytes), info.Size-footerBytes
	if err := st.ReadAt(ctx, path, footer, end); err != nil {
		return vectorFacts{}, false, err
	}
	if binary.LittleEndian.Uint16(footer[8:]) != 0 || binary.LittleEndian.Uint16(footer[10:]) > 1 {
		return vectorFacts{}, false, nil
	}
	start := int64(binary.LittleEndian.Uint64(footer))
	if start < 0 || start > end || end-start > maxMessageBytes {
		return vectorFacts{}, true, s.errDamaged(vectorMainFile, errors.New("its footer points outside it"))
	}
	message := make([]byte, end-start)
	if err := st.ReadAt(ctx, path, message, start); err != nil {
		return vectorFacts{}, true, err
	}
	facts, err := parseBareVectorFacts(message)
	if err != nil {
		err = s.errDamaged(vectorMainFile, err)
	}
	return facts, true, err
}

func parseBareVectorFacts(prefixed []byte) (vectorFacts, error) {
	if len(prefixed) < 4 || int64(binary.LittleEndian.Uint32(prefixed)) > int64(len(prefixed)-4) {
		return vectorFacts{}, errors.New("its metadata is cut off")
	}
	stored := &indexpb.Index{}
	if err := proto.Unmarshal(prefixed[4:][:binary.LittleEndian.Uint32(prefixed)], stored); err != nil {
		return vectorFacts{}, err
	}
	if stored.VectorIndex == nil {
		return vectorFacts{}, errors.New("it describes no vector index")
	}
	facts := vectorFacts{details: &indexpb.VectorIndexDetails{MetricType: stored.VectorIndex.MetricType}}
	for _, stage := range stored.VectorIndex.Stages {
		if pq := stage.GetPq(); pq != nil {
			facts.details.Compression = productQuantization(pq.NumBits, pq.NumSubVectors)
		} else if ivf := stage.GetIvf(); ivf != nil {
			facts.partitionSizes = ivf.Lengths
		}
	}
	return facts, nil
}

func productQuantization(bits, subVectors uint32) *indexpb.VectorIndexDetails_Pq {
	return &indexpb.VectorIndexDetails_Pq{Pq: &indexpb.VectorIndexDetails_ProductQuantization{NumBits: bits, NumSubVectors: subVectors}}
}

func (s *Segment) readVectorFacts(ctx context.Context, snapshot *dataset.Snapshot) (facts vectorFacts, _ error) {
	main, err := s.Open(ctx, snapshot, vectorMainFile)
	if err != nil {
		return facts, err
	}
	storage, err := s.Open(ctx, snapshot, vectorStorageFile)
	if err != nil {
		return facts, err
	}
	if facts.details, err = parseVectorMetadata(metadataOf(main, "lance:index"), metadataOf(main, "lance:hnsw"), metadataOf(storage, "storage_metadata")); err != nil {
		return facts, s.errDamaged(vectorMainFile, err)
	}
	// Files in the 0.1 layout have no buffer of partitions.
	if buffer, err := strconv.Atoi(metadataOf(storage, "lance:ivf")); err == nil {
		data, err := storage.GlobalBuffer(ctx, buffer)
		if err != nil {
			return facts, err
		}
		ivf := &indexpb.IVF{}
		if err := proto.Unmarshal(data, ivf); err != nil {
			return facts, s.errDamaged(vectorStorageFile, err)
		}
		facts.partitionSizes = ivf.Lengths
	}
	return facts, nil
}

func metadataOf(r *file.Reader, key string) string {
	value, _ := r.SchemaMetadata(key)
	return value
}

var metricsByName = map[string]indexpb.VectorMetricType{
	"l2": indexpb.VectorMetricType_L2, "cosine": indexpb.VectorMetricType_Cosine,
	"dot": indexpb.VectorMetricType_Dot, "hamming": indexpb.VectorMetricType_Hamming,
}

func parseVectorMetadata(indexJSON, graphsJSON, storageJSON string) (*indexpb.VectorIndexDetails, error) {
	var (
		header struct {
			Type     string `json:"type"`
			Distance string `json:"distance_type"`
		}
		graph struct {
			Params struct {
				M              uint32 `json:"m"`
				EfConstruction uint32 `json:"ef_construction"`
				MaxLevel       uint32 `json:"max_level"`
			} `json:"params"`
		}
		codes struct {
			PQBits     uint32 `json:"nbits"`
			SubVectors uint32 `json:"num_sub_vectors"`
			Bits       uint32 `json:"num_bits"`
			Rotation   string `json:"rotation_type"`
		}
	)
	if err := errors.Join(json.Unmarshal([]byte(indexJSON), &header), parseFirst(graphsJSON, &graph), parseFirst(storageJSON, &codes)); err != nil {
		return nil, err
	}
	metric, ok := metricsByName[strings.ToLower(header.Distance)]
	if !ok {
		return nil, fmt.Errorf("it has the unknown metric %q", header.Distance)
	}
	d := &indexpb.VectorIndexDetails{MetricType: metric}
	if strings.Contains(header.Type, "HNSW") {
		d.HnswIndexConfig = &indexpb.HnswParameters{MaxConnections: graph.Params.M, ConstructionEf: graph.Params.EfConstruction, MaxLevel: graph.Params.MaxLevel}
	}
	switch header.Type[strings.LastIndexByte(header.Type, '_')+1:] {
	case "PQ":
		d.Compression = productQuantization(codes.PQBits, codes.SubVectors)
	case "SQ":
		d.Compression = &indexpb.VectorIndexDetails_Sq{Sq: &indexpb.VectorIndexDetails_ScalarQuantization{NumBits: codes.Bits}}
	case "RQ":
		rq := &indexpb.VectorIndexDetails_RabitQuantization{NumBits: codes.Bits}
		if codes.Rotation != "fast" {
			rq.RotationType = indexpb.VectorIndexDetails_RabitQuantization_MATRIX
		}
		d.Compression = &indexpb.VectorIndexDetails_Rq{Rq: rq}
	}
	return d, nil
}

// parseFirst decodes the first of a JSON list of JSON texts, skipping the blank
// ones of empty partitions.
func parseFirst(list string, into any) error {
	if list == "" {
		return nil
	}
	var texts []string
	if err := json.Unmarshal([]byte(list), &texts); err != nil {
		return err
	}
	for _, text := range texts {
		if text != "" {
			return json.Unmarshal([]byte(text), into)
		}
	}
	return nil
}
