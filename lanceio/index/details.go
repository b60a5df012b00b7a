package index

import (
	"context"
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/pb/indexpb"
	"github.com/javelin/javelin/pb/tablepb"
)

const vectorTypeURL = "/lance.index.pb.VectorIndexDetails"

// details is how an index was built, with the JSON names that Lance uses.
type details struct {
	typeName, typeURL string
	json              json.RawMessage
}

type object = map[string]any

func (s *Segment) details(ctx context.Context, snapshot *dataset.Snapshot) (d details, err error) {
	var fields object
	if s.Kind == Vector {
		vector, err := s.VectorDetails(ctx, snapshot)
		if err != nil {
			return d, err
		}
		d.typeName, d.typeURL, fields = VectorType(vector), vectorTypeURL, vectorJSON(vector)
	} else {
		d.typeName, d.typeURL = string(s.Kind), s.Details.GetTypeUrl()
		if fields, err = scalarJSON(s.Details); err != nil {
			return d, errs.New(errs.Corrupt, "%w; rebuild it", err)
		}
	}
	d.json, err = json.Marshal(fields)
	return d, err
}

// VectorType returns the name of a vector index's type, such as IVF_HNSW_SQ.
func VectorType(d *indexpb.VectorIndexDetails) string {
	name := "IVF_"
	if d.HnswIndexConfig != nil {
		name += "HNSW_"
	}
	switch {
	case d.GetPq() != nil:
		return name + "PQ"
	case d.GetSq() != nil:
		return name + "SQ"
	case d.GetRq() != nil:
		return name + "RQ"
	}
	return name + "FLAT"
}

// sameVectorType gives a segment without details the benefit of the doubt.
func sameVectorType(a, b *Segment) bool {
	x, y := a.declaredVectorDetails(), b.declaredVectorDetails()
	return x == nil || y == nil || VectorType(x) == VectorType(y)
}

func (s *Segment) declaredVectorDetails() *indexpb.VectorIndexDetails {
	d := &indexpb.VectorIndexDetails{}
	if s.Kind != Vector || len(s.Details.GetValue()) == 0 || proto.Unmarshal(s.Details.Value, d) != nil {
		return nil
	}
	return d
}

func vectorJSON(d *indexpb.VectorIndexDetails) object {
	fields := object{"metric_type": strings.ToUpper(d.MetricType.String())}
	if d.TargetPartitionSize > 0 {
		fields["target_partition_size"] = d.TargetPartitionSize
	}
	if h := d.HnswIndexConfig; h != nil {
		fields["hnsw"] = object{"max_connections": h.MaxConnections, "construction_ef": h.ConstructionEf, "max_level": h.MaxLevel}
	}
	switch c := d.Compression.(type) {
	case *indexpb.VectorIndexDetails_Pq:
		fields["compression"] = object{"type": "pq", "num_bits": c.Pq.NumBits, "num_sub_vectors": c.Pq.NumSubVectors}
	case *indexpb.VectorIndexDetails_Sq:
		fields["compression"] = object{"type": "sq", "num_bits": c.Sq.NumBits}
	case *indexpb.VectorIndexDetails_Rq:
		fields["compression"] = object{"type": "rq", "num_bits": c.Rq.NumBits, "rotation_type": strings.ToLower(c.Rq.RotationType.String())}
	}
	if len(d.RuntimeHints) > 0 {
		fields["runtime_hints"] = d.RuntimeHints
	}
	return fields
}

func scalarJSON(stored *anypb.Any) (object, error) {
	switch kindOfDetails(stored) {
	case Inverted:
		d := &tablepb.InvertedIndexDetails{}
		err := proto.Unmarshal(stored.Value, d)
		return invertedJSON(d), err
	case "Json":
		d := &indexpb.JsonIndexDetails{}
		if err := proto.Unmarshal(stored.Value, d); err != nil || kindOfDetails(d.TargetDetails) == "Json" {
			return object{}, err
		}
		target, err := scalarJSON(d.TargetDetails)
		return object{"path": d.Path, "target_details": target}, err
	}
	return object{}, nil
}

// defaultTokenizer stands for the blank details of early text indexes.
var defaultTokenizer = &tablepb.InvertedIndexDetails{
	BaseTokenizer: new("simple"), Language: `"English"`, MaxTokenLength: new(uint32(40)),
	LowerCase: true, Stem: true, RemoveStopWords: true, AsciiFolding: true, MinNgramLength: 3, MaxNgramLength: 3,
}

func invertedJSON(d *tablepb.InvertedIndexDetails) object {
	if d.BaseTokenizer == nil {
		d = defaultTokenizer
	}
	blockSize := uint32(128)
	if d.BlockSize != nil {
		blockSize = *d.BlockSize
	}
	code := d.CodeConfig
	return object{
		"base_tokenizer":       d.BaseTokenizer,
		"language":             strings.Trim(d.Language, `"`),
		"with_position":        d.WithPosition,
		"max_token_length":     d.MaxTokenLength,
		"lower_case":           d.LowerCase,
		"stem":                 d.Stem,
		"remove_stop_words":    d.RemoveStopWords,
		"ascii_folding":        d.AsciiFolding,
		"min_ngram_length":     d.MinNgramLength,
		"max_ngram_length":     d.MaxNgramLength,
		"prefix_only":          d.PrefixOnly,
		"block_size":           blockSize,
		"split_identifiers":    code.GetSplitIdentifiers(),
		"split_on_numerics":    code.GetSplitOnNumerics(),
		"preserve_original":    code.GetPreserveOriginal(),
		"index_operators":      code.GetIndexOperators(),
		"document_granularity": strings.ToLower(d.DocumentGranularity.String()),
		// Only the index's own files record these two.
		"lance_tokenizer":   nil,
		"custom_stop_words": nil,
	}
}
