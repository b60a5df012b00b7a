package index

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/budget"
	"github.com/javelin/javelin/lanceio/dataset"
	"github.com/javelin/javelin/lanceio/file"
	"github.com/javelin/javelin/lanceio/schema"
	"github.com/javelin/javelin/lanceio/store"
	"github.com/javelin/javelin/pb/tablepb"
)

// A Job is the building of one segment. Creating, appending, merging, retraining
// and remapping differ only in where its settings and its rows come from.
type Job struct {
	Snapshot *dataset.Snapshot
	Name     string
	Key      *schema.Field
	Included []int32

	// Type and Options set up a new index. Type is in upper case, or "" to leave the choice to the builder.
	Type    string
	Options *Options
	// Like, if not nil, takes their place. What it was trained on is kept too,
	// unless Retrain is set. It belongs to LikeSnapshot.
	Like         *Segment
	LikeSnapshot *dataset.Snapshot
	Retrain      bool

	// Fragments are read from the table.
	Fragments *roaring.Bitmap
	// Merge lists segments whose live entries are carried over.
	Merge []*Segment
	// Rebalance lets the builder change the model to suit the rows. It does not go with Remap.
	Rebalance bool
	// Remap, if not nil, gives the id that a row has after a compaction.
	Remap func(dataset.RowID) (dataset.RowID, bool)

	// Progress, if not nil, may be called from any goroutine.
	Progress func(stage string, done, total int64)

	stored *tablepb.IndexMetadata
	dir    string
	open   []*File
}

// A Builder writes a job's files, and returns the segment's details and index version.
type Builder func(context.Context, *Job) (details proto.Message, version int32, err error)

// Run builds the segment and returns its entry for the manifest. Unless that is
// committed, the caller must Discard the job, after a failure too.
func (j *Job) Run(ctx context.Context, build Builder) (_ *tablepb.IndexMetadata, err error) {
	declared := declaration(j.Snapshot.Schema(), j.Included)
	j.stored = &tablepb.IndexMetadata{
		Uuid: dataset.NewUUID(), Name: j.Name, DatasetVersion: j.Snapshot.Version(),
		Fields: append([]int32{j.Key.ID}, declared...), CoveringFields: declared,
	}
	if j.dir, err = j.Snapshot.IndexDir(j.stored); err != nil {
		return nil, err
	}
	details, version, err := build(ctx, j)
	if err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(details)
	if err != nil {
		return nil, err
	}
	j.stored.IndexDetails = &anypb.Any{TypeUrl: "/" + string(proto.MessageName(details)), Value: encoded}
	j.stored.IndexVersion, j.stored.CreatedAt = &version, new(uint64(time.Now().UnixMilli()))
	j.stored.FragmentBitmap, err = j.Covers().ToBytes()
	return j.stored, err
}

// Covers returns a new bitmap of the fragments whose rows go into the segment.
func (j *Job) Covers() *roaring.Bitmap {
	covered := j.Fragments.Clone()
	for _, segment := range j.Merge {
		covered.Or(segment.Fragments)
	}
	return covered
}

// Discard removes what the job wrote, as far as it can.
func (j *Job) Discard(ctx context.Context) {
	if j.dir == "" {
		return
	}
	ctx = context.WithoutCancel(ctx)
	for _, f := range j.open {
		_ = f.out.Abort()
		_ = j.Snapshot.Store().Delete(ctx, j.dir+"/"+f.name)
	}
	_ = j.Snapshot.Store().Delete(ctx, j.dir)
}

// Report passes on how far a stage has come.
func (j *Job) Report(stage string, done, total int64) {
	if j.Progress != nil {
		j.Progress(stage, done, total)
	}
}

// Scan lends each the live rows of the fragments: their ids as the table has
// them now, then the fields. It calls each from several goroutines, in no order.
func (j *Job) Scan(ctx context.Context, fragments *roaring.Bitmap, fields []int32, each func(arrow.RecordBatch) error) error {
	const stretchRows = 32 << 10
	type stretch struct {
		fragment   uint32
		start, end int64
	}
	var (
		stretches []stretch
		total     int64
		done      atomic.Int64
	)
	for _, f := range j.Snapshot.Fragments() {
		if !fragments.Contains(f.ID) {
			continue
		}
		total += f.LiveRows()
		for start := int64(0); start < f.PhysicalRows; start += stretchRows {
			stretches = append(stretches, stretch{f.ID, start, min(start+stretchRows, f.PhysicalRows)})
		}
	}
	fields = append([]int32{dataset.RowIDField}, fields...)
	return budget.Each(ctx, len(stretches), func(i int) error {
		rows, err := j.Snapshot.ReadRange(ctx, stretches[i].fragment, stretches[i].start, stretches[i].end, fields)
		if err != nil {
			return err
		}
		return batch.ForEach(ctx, rows, func(b arrow.RecordBatch) error {
			j.Report("reading rows", done.Add(b.NumRows()), total)
			return each(b)
		})
	})
}

// NewID returns the id under which the new segment stores a row of the table.
func (j *Job) NewID(id dataset.RowID) (dataset.RowID, bool) {
	if j.Remap == nil {
		return id, true
	}
	return j.Remap(id)
}

// Survivors returns NewID for the ids in the files of a segment being merged.
// It gives false for a row since deleted or changed.
func (j *Job) Survivors(ctx context.Context, segment *Segment) (func(stored dataset.RowID) (dataset.RowID, bool), error) {
	live, err := segment.LiveRows(ctx, j.Snapshot)
	return func(stored dataset.RowID) (dataset.RowID, bool) {
		if id, ok := segment.Remap(stored); ok && live.Contains(id) {
			return j.NewID(id)
		}
		return 0, false
	}, err
}

// File is an index file being written.
type File struct {
	*file.Writer
	job  *Job
	name string
	out  store.Writer
}

// Create starts one of the segment's files, in the table's own file version.
// Files are created and closed from one goroutine.
func (j *Job) Create(ctx context.Context, name string, columns *arrow.Schema) (*File, error) {
	fields, err := schema.FromArrow(columns, 0)
	if err != nil {
		return nil, err
	}
	version, err := file.ParseVersion(j.Snapshot.Manifest().GetDataFormat().GetVersion())
	if err != nil {
		return nil, err
	}
	f := &File{job: j, name: name}
	if f.out, err = j.Snapshot.Store().Create(ctx, j.dir+"/"+name); err != nil {
		return nil, err
	}
	j.open = append(j.open, f)
	f.Writer, err = file.NewWriter(f.out, fields, version)
	return f, err
}

// Close finishes the file and makes it durable.
func (f *File) Close() error {
	written, err := f.Finish()
	if err != nil {
		return err
	}
	f.job.stored.Files = append(f.job.stored.Files, &tablepb.IndexFile{Path: f.name, SizeBytes: uint64(written.Size)})
	return f.out.Commit()
}
