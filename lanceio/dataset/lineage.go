package dataset

import (
	"context"
	"errors"
	"math"
	"sort"

	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/pb/tablepb"
)

// lineage is what a table with stable row ids keeps about a fragment's rows.
type lineage struct {
	ids              idSequence
	created, updated versionRuns
}

// versionRuns gives a version for each row of a fragment.
type versionRuns []versionRun

type versionRun struct {
	end     uint32
	version uint64
}

func (r versionRuns) rows() uint32 {
	if len(r) == 0 {
		return 0
	}
	return r[len(r)-1].end
}

func (r *versionRuns) add(version uint64, count uint32) {
	if last := len(*r) - 1; last >= 0 && (*r)[last].version == version {
		(*r)[last].end += count
	} else {
		*r = append(*r, versionRun{r.rows() + count, version})
	}
}

// copy adds the versions of rows start to end of from.
func (r *versionRuns) copy(from versionRuns, start, end uint32) {
	for i := sort.Search(len(from), func(i int) bool { return from[i].end > start }); start < end; i++ {
		to := min(end, from[i].end)
		r.add(from[i].version, to-start)
		start = to
	}
}

func (r versionRuns) encode() ([]byte, error) {
	stored := &tablepb.RowDatasetVersionSequence{}
	var start uint32
	for _, run := range r {
		stored.Runs = append(stored.Runs, &tablepb.RowDatasetVersionRun{Span: rangeSegment(uint64(start), uint64(run.end)), Version: run.version})
		start = run.end
	}
	return proto.Marshal(stored)
}

// readVersions takes rows without a recorded version to be from the first.
func (s *Snapshot) readVersions(ctx context.Context, f *Fragment, data []byte, external *tablepb.ExternalFile) (runs versionRuns, err error) {
	if external != nil {
		if data, err = s.ReadExternal(ctx, s.table.path, external); err != nil {
			return nil, err
		}
	}
	stored := &tablepb.RowDatasetVersionSequence{}
	if err := proto.Unmarshal(data, stored); err != nil {
		return nil, damaged(s.file.info.Path, err)
	}
	for _, run := range stored.Runs {
		var span sequenceBuilder
		if run.Span == nil || span.addSegment(run.Span) != nil || span.malformed || span.rows > math.MaxUint32-runs.rows() {
			return nil, damaged(s.file.info.Path, errors.New("the versions of a fragment's rows are malformed"))
		}
		runs.add(run.Version, span.rows)
	}
	if missing := f.PhysicalRows - int64(runs.rows()); missing > 0 {
		runs.add(1, uint32(missing))
	}
	return runs, nil
}

// lineageWriter gives the rows of new fragments their ids and versions.
type lineageWriter struct {
	*draft
	moved   bool
	sources map[uint32]*lineage
}

func (w lineageWriter) source(ctx context.Context, id uint32) (l *lineage, err error) {
	if l = w.sources[id]; l != nil {
		return l, nil
	}
	s := w.base
	f, err := s.mustHave(id)
	if err != nil {
		return nil, err
	}
	l = &lineage{}
	if l.ids, err = s.sequence(ctx, f); err != nil {
		return nil, err
	}
	if l.created, err = s.readVersions(ctx, f, f.Proto.GetInlineCreatedAtVersions(), f.Proto.GetExternalCreatedAtVersions()); err != nil {
		return nil, err
	}
	l.updated, err = s.readVersions(ctx, f, f.Proto.GetInlineLastUpdatedAtVersions(), f.Proto.GetExternalLastUpdatedAtVersions())
	w.sources[id] = l
	return l, err
}

// record relies on the operation having checked that the replaced rows exist.
func (w lineageWriter) record(ctx context.Context, f newFragment, into *tablepb.DataFragment) error {
	var (
		ids              sequenceBuilder
		created, updated versionRuns
	)
	origins := f.origins
	if origins == nil {
		origins = []origin{{count: f.rows, isNew: true}}
	}
	for _, o := range origins {
		if !w.moved {
			updated.add(w.name.version, o.count)
		}
		if o.isNew {
			ids.add(w.next.NextRowId, w.next.NextRowId+uint64(o.count))
			w.next.NextRowId += uint64(o.count)
			created.add(w.name.version, o.count)
			continue
		}
		old, err := w.source(ctx, o.from.Fragment())
		if err != nil {
			return err
		}
		start, end := o.from.Offset(), o.from.Offset()+o.count
		ids.copy(old.ids, start, end)
		created.copy(old.created, start, end)
		if w.moved {
			updated.copy(old.updated, start, end)
		}
	}
	idBytes, idErr := ids.runs.encode()
	createdBytes, createdErr := created.encode()
	updatedBytes, updatedErr := updated.encode()
	into.RowIdSequence = &tablepb.DataFragment_InlineRowIds{InlineRowIds: idBytes}
	into.CreatedAtVersionSequence = &tablepb.DataFragment_InlineCreatedAtVersions{InlineCreatedAtVersions: createdBytes}
	into.LastUpdatedAtVersionSequence = &tablepb.DataFragment_InlineLastUpdatedAtVersions{InlineLastUpdatedAtVersions: updatedBytes}
	return errors.Join(idErr, createdErr, updatedErr)
}
