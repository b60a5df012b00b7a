package dataset

import (
	"context"
	"slices"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/schema"
	"github.com/javelin/javelin/pb/tablepb"
)

// Project drops, renames or reorders columns, or changes their nullability. It
// writes no data, and drops the indexes that use a dropped column. Before
// forbidding nulls, the caller checks that the base has none.
type Project struct{ Schema *schema.Schema }

func (p Project) prepare() ([]*newFiles, error) { return nil, checkColumns(p.Schema) }

func (p Project) apply(_ context.Context, d *draft) error {
	for _, field := range p.Schema.All() {
		if d.base.schema.ByID(field.ID) == nil {
			return errs.New(errs.Invalid, "table %s has no field with the id %d of %q", d.table.name(), field.ID, field.Path())
		}
	}
	tightened, err := d.setSchema(p.Schema, nil)
	d.txn.Operation = &tablepb.Transaction_Project_{Project: &tablepb.Transaction_Project{Schema: d.next.Fields, PreservesNullability: !tightened}}
	return err
}

// Merge is Project that also adds columns, whose ids start at NextFieldID. To
// retype a column, put a new one in its place.
type Merge struct {
	Schema *schema.Schema
	// Columns has the new values of every fragment. If nil, they are all null.
	Columns *ColumnWriter
}

func (m Merge) prepare() ([]*newFiles, error) {
	if m.Columns == nil {
		return nil, checkColumns(m.Schema)
	}
	return []*newFiles{&m.Columns.files}, checkColumns(m.Schema)
}

func (m Merge) apply(_ context.Context, d *draft) error {
	if err := d.needNoNewRows(); err != nil {
		return err
	}
	if version, err := d.base.writableVersion(); err == nil && checkStorable(d.base.schema, version) == nil {
		if err := checkStorable(m.Schema, version); err != nil {
			return err
		}
	}
	firstNew := d.latest.NextFieldID()
	for _, field := range m.Schema.All() {
		if d.base.schema.ByID(field.ID) != nil {
			continue
		}
		if field.ID < firstNew {
			return errs.New(errs.Invalid, "the new field %q has the id %d, which table %s has already used", field.Path(), field.ID, d.table.name())
		}
		if m.Columns == nil && !columnOf(field).Arrow.Nullable && d.latest.NumRows() > 0 {
			return errs.New(errs.Invalid, "the new column %q allows no NULL, so it needs a value for each row", field.Path())
		}
	}
	var added map[uint32]*tablepb.DataFile
	if m.Columns != nil {
		added = m.Columns.written
		for _, f := range d.latest.fragments {
			if added[f.ID] == nil && f.LiveRows() > 0 {
				return errs.New(errs.Invalid, "fragment %d of table %s got no values for the new columns", f.ID, d.table.name())
			}
		}
	}
	tightened, err := d.setSchema(m.Schema, added)
	d.txn.Operation = &tablepb.Transaction_Merge_{Merge: &tablepb.Transaction_Merge{
		Fragments: d.next.Fragments, Schema: d.next.Fields, SchemaMetadata: d.next.SchemaMetadata, PreservesNullability: !tightened,
	}}
	return err
}

// setSchema gives fragments their added files, and lets go of the files and
// indexes of dropped fields. It reports whether a column newly forbids nulls.
func (d *draft) setSchema(next *schema.Schema, added map[uint32]*tablepb.DataFile) (tightened bool, _ error) {
	if err := d.needSameSchema(); err != nil {
		return false, err
	}
	for _, field := range next.All() {
		old := d.base.schema.ByID(field.ID)
		if old != nil && old.LogicalType != field.LogicalType {
			return false, errs.New(errs.Invalid, "field %q needs a new id to change its type", field.Path())
		}
		tightened = tightened || !field.Arrow.Nullable && (old == nil && field.Parent == nil || old != nil && old.Arrow.Nullable)
	}
	if tightened {
		if err := d.needNoNewRows(); err != nil {
			return false, err
		}
	}
	d.next.Fields, _ = next.Proto()
	inUse := func(id int32) bool { return next.ByID(id) != nil }
	for i, f := range d.next.Fragments {
		files := slices.Clone(f.Files)
		if file := added[uint32(f.Id)]; file != nil {
			files = append(files, file)
		}
		used := slices.DeleteFunc(slices.Clone(files), func(file *tablepb.DataFile) bool { return !slices.ContainsFunc(file.Fields, inUse) })
		if len(used) == 0 {
			used = files[:min(1, len(files))] // Lance cannot open a fragment without a file
		}
		d.next.Fragments[i] = shallowCopy(f)
		d.next.Fragments[i].Files = used
	}
	d.indexes = slices.DeleteFunc(d.indexes, func(segment *tablepb.IndexMetadata) bool {
		return slices.ContainsFunc(segment.Fields, func(id int32) bool { return !inUse(id) })
	})
	return tightened, nil
}
