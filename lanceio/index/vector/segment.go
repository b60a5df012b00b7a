package vector

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/file"
	"github.com/javelin/javelin/lanceio/index"
	"github.com/javelin/javelin/pb/indexpb"
)

// A Segment is the model of one IVF index segment. It knows nothing of table
// versions, and is safe for concurrent use.
type Segment struct {
	dir        string
	cache      *cache.Cache
	indexType  string
	metric     Metric
	dim        int
	centroids  []float32
	partitions []file.Range
	rowIDs     *file.Column
	quantizer  quantizer // nil if the segment is of a kind that cannot be searched
}

// Type returns the kind of a searchable segment, such as "IVF_PQ".
func (s *Segment) Type() string { return s.indexType }

// Metric returns the metric that the segment was built for.
func (s *Segment) Metric() Metric { return s.metric }

// Searchable is false for a kind of segment that Search cannot read. Its rows must be searched flat.
func (s *Segment) Searchable() bool { return s.quantizer != nil }

// Exact says whether a searchable segment gives true distances rather than estimates.
func (s *Segment) Exact() bool { return s.quantizer.exact() }

// Open reads a segment's centroids and quantizer, through the cache.
func Open(ctx context.Context, snapshot *dataset.Snapshot, listed *index.Segment) (*Segment, error) {
	kept := snapshot.Caches().Index
	return cache.Get(ctx, kept, cache.Key{Kind: "ivf segment", Path: listed.Dir, Tag: listed.UUID}, func(ctx context.Context) (*Segment, int64, error) {
		s := &Segment{dir: listed.Dir, cache: kept}
		switch err := s.read(ctx, snapshot, listed); {
		case errs.Is(err, errs.Unsupported):
			metric, err := MetricOf(ctx, snapshot, listed)
			return &Segment{metric: metric}, 0, err
		case err != nil:
			return nil, 0, s.blame(err)
		}
		own, _ := s.quantizer.bytes(0)
		return s, own + int64(4*len(s.centroids)+16*len(s.partitions)), nil
	})
}

// MetricOf returns the metric of a segment of any layout, from the manifest if that says.
func MetricOf(ctx context.Context, snapshot *dataset.Snapshot, listed *index.Segment) (Metric, error) {
	details, err := listed.VectorDetails(ctx, snapshot)
	if err != nil {
		return 0, err
	}
	if uint32(details.GetMetricType()) > uint32(Hamming) {
		return 0, errs.New(errs.Unsupported, "index %q has unknown metric %d; name a metric and set use_index => false", listed.Name, details.GetMetricType())
	}
	return Metric(details.GetMetricType()), nil
}

func (s *Segment) blame(err error) error {
	if errs.Is(err, errs.Corrupt) || errs.Is(err, errs.NotFound) {
		return errs.New(errs.Corrupt, "vector index %s: %w; rebuild the index, or search with use_index => false", s.dir, err)
	}
	return fmt.Errorf("vector index %s: %w", s.dir, err)
}

func (s *Segment) read(ctx context.Context, snapshot *dataset.Snapshot, listed *index.Segment) error {
	model, err := listed.Open(ctx, snapshot, "index.idx")
	if err != nil {
		return err
	}
	var header struct {
		Type   string `json:"type"`
		Metric string `json:"distance_type"`
	}
	if text, _ := model.SchemaMetadata("lance:index"); json.Unmarshal([]byte(text), &header) != nil {
		return errs.New(errs.Corrupt, "index.idx does not say what kind of index it is")
	}
	s.indexType = header.Type
	s.metric, err = ParseMetric(header.Metric)
	openQuantizer := quantizers[header.Type]
	if err != nil || s.metric == Hamming || openQuantizer == nil {
		return errs.New(errs.Unsupported, "%s under %s", header.Type, header.Metric)
	}
	if err := s.readCentroids(ctx, model); err != nil {
		return err
	}
	storage, err := listed.Open(ctx, snapshot, "auxiliary.idx")
	if err != nil {
		return err
	}
	if err := s.readPartitions(ctx, storage); err != nil {
		return err
	}
	if s.rowIDs, err = storage.Column("_rowid"); err != nil {
		return err
	}
	s.quantizer, err = openQuantizer(ctx, s, storage)
	return err
}

func (s *Segment) readCentroids(ctx context.Context, model *file.Reader) error {
	ivf, err := readIVF(ctx, model)
	if err != nil {
		return err
	}
	shape := ivf.GetCentroidsTensor().GetShape()
	if len(shape) != 2 || shape[0] == 0 || shape[1] == 0 {
		return errs.New(errs.Corrupt, "its centroids have shape %v", shape)
	}
	s.dim = int(shape[1])
	s.centroids, err = tensorValues(ivf.CentroidsTensor, int(shape[0]), s.dim)
	return err
}

func (s *Segment) readPartitions(ctx context.Context, storage *file.Reader) error {
	ivf, err := readIVF(ctx, storage)
	if err != nil {
		return err
	}
	count := len(s.centroids) / s.dim
	if len(ivf.Lengths) != count || len(ivf.Offsets) != count {
		return errs.New(errs.Corrupt, "it has %d centroids but %d partitions", count, len(ivf.Lengths))
	}
	s.partitions = make([]file.Range, count)
	for i, length := range ivf.Lengths {
		start := int64(ivf.Offsets[i])
		if start < 0 || start > storage.Rows()-int64(length) {
			return errs.New(errs.Corrupt, "partition %d lies outside its %d rows", i, storage.Rows())
		}
		s.partitions[i] = file.Range{Start: start, End: start + int64(length)}
	}
	return nil
}

func readIVF(ctx context.Context, r *file.Reader) (*indexpb.IVF, error) {
	text, _ := r.SchemaMetadata("lance:ivf")
	buffer, err := strconv.Atoi(text)
	if err != nil {
		return nil, errs.New(errs.Corrupt, "a file does not say where its partitions are listed")
	}
	ivf := new(indexpb.IVF)
	return ivf, readMessage(ctx, r, buffer, ivf)
}

func readMessage(ctx context.Context, r *file.Reader, buffer int, into proto.Message) error {
	data, err := r.GlobalBuffer(ctx, buffer)
	if err == nil && proto.Unmarshal(data, into) != nil {
		return errs.New(errs.Corrupt, "global buffer %d is unreadable", buffer)
	}
	return err
}

func tensorValues(t *indexpb.Tensor, rows, dim int) ([]float32, error) {
	if t.DataType != indexpb.Tensor_FLOAT32 {
		return nil, errs.New(errs.Unsupported, "an index over %v", t.DataType)
	}
	if len(t.Data)%(4*dim) != 0 || len(t.Data)/(4*dim) != rows {
		return nil, errs.New(errs.Corrupt, "a tensor of %d by %d floats holds %d bytes", rows, dim, len(t.Data))
	}
	values := make([]float32, rows*dim)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(t.Data[4*i:]))
	}
	return values, nil
}

// A partition is cached as stored: deleted and stale rows are still in it.
type partition struct {
	ids   []uint64
	codes codes
}

func (s *Segment) partition(ctx context.Context, i int) (*partition, error) {
	return cache.Get(ctx, s.cache, cache.Key{Kind: "ivf partition", Path: s.dir, N: int64(i)}, func(ctx context.Context) (*partition, int64, error) {
		rows := s.partitions[i]
		_, size := s.quantizer.bytes(int(rows.End - rows.Start))
		size += 8 * (rows.End - rows.Start)
		memory := budget.Reserve(ctx, "IvfSearch")
		defer memory.Release()
		if err := memory.Grow(size); err != nil {
			return nil, 0, err
		}
		p, err := s.readPartition(ctx, rows, s.centroids[i*s.dim:][:s.dim])
		if err != nil {
			return nil, 0, s.blame(err)
		}
		return p, size, nil
	})
}

func (s *Segment) readPartition(ctx context.Context, rows file.Range, centroid []float32) (*partition, error) {
	column, err := s.rowIDs.Read(ctx, rows)
	if err != nil {
		return nil, err
	}
	defer column.Release()
	ids, ok := column.(*array.Uint64)
	if !ok {
		return nil, errs.New(errs.Corrupt, "its row ids are of type %v", column.DataType())
	}
	codes, err := s.quantizer.load(ctx, rows, centroid)
	return &partition{slices.Clone(ids.Values()), codes}, err
}

// readLists returns the elements of a run of fixed-size lists. They may share a
// larger read, so a caller copies what it caches.
func readLists[T uint8 | float32](ctx context.Context, column *file.Column, rows file.Range, width int) ([]T, error) {
	read, err := column.Read(ctx, rows)
	if err != nil {
		return nil, err
	}
	defer read.Release()
	if lists, ok := read.(*array.FixedSizeList); ok && int(lists.DataType().(*arrow.FixedSizeListType).Len()) == width {
		if elements, ok := lists.ListValues().(interface{ Values() []T }); ok {
			return elements.Values()[lists.Data().Offset()*width:][:lists.Len()*width], nil
		}
	}
	return nil, errs.New(errs.Corrupt, "its codes are of type %v, not lists of %d %T", read.DataType(), width, T(0))
}
