// Package file reads one Lance file, a data file or a part of an index, in any
// stable version of the format.
//
// Open reads the metadata from the end of the file. A Column then reads row
// ranges or single rows of one field, and touches only the bytes that hold them.
// A damaged file gives an errs.Corrupt error that names it.
package file

import (
	"context"
	"errors"
	"fmt"

	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/encoding"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/store"
)

// Reader is an opened file. It is safe for concurrent use and needs no closing.
type Reader struct {
	store store.Store
	path  string
	cache *cache.Cache
	meta  *Metadata
}

// Open opens the file at path, whose content must never change. size is its
// length, or 0 if that is not known. The metadata, and the tables that locate
// rows within pages, are kept in c; with a nil c each read loads its tables anew.
func Open(ctx context.Context, st store.Store, path string, size int64, c *cache.Cache) (*Reader, error) {
	r := &Reader{store: st, path: path, cache: c}
	var err error
	r.meta, err = cache.Get(ctx, c, cache.Key{Kind: "file", Path: path}, func(ctx context.Context) (*Metadata, int64, error) {
		if size <= 0 {
			info, err := st.Stat(ctx, path)
			if err != nil {
				return nil, 0, err
			}
			size = info.Size
		}
		meta, err := readMetadata(&source{ctx: ctx, store: st, path: path, size: size})
		if err != nil {
			return nil, 0, r.blame(err)
		}
		return meta, meta.heldBytes(), nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Path returns the file's path in its store.
func (r *Reader) Path() string { return r.path }

// Metadata returns what the file says about itself.
func (r *Reader) Metadata() *Metadata { return r.meta }

// Rows returns the number of rows.
func (r *Reader) Rows() int64 { return r.meta.Rows }

// SchemaMetadata returns a value from the metadata of the file's schema.
func (r *Reader) SchemaMetadata(key string) (string, bool) {
	return r.meta.Schema.Arrow().Metadata().GetValue(key)
}

// GlobalBuffer returns global buffer i, which must not be changed. One that
// arrived with the metadata costs no read.
func (r *Reader) GlobalBuffer(ctx context.Context, i int) ([]byte, error) {
	if i < 0 || i >= len(r.meta.globals) {
		return nil, r.blame(corrupt("it has no global buffer %d", i))
	}
	global := r.meta.globals[i]
	if global.content != nil {
		return global.content, nil
	}
	if global.extent.Len > maxMetadataBytes {
		return nil, r.blame(errs.New(errs.Exhausted, "global buffer %d is larger than 2 GiB", i))
	}
	content := make([]byte, global.extent.Len)
	if err := r.store.ReadAt(ctx, r.path, content, global.extent.Off); err != nil {
		return nil, err
	}
	return content, nil
}

// Column returns the top-level field of the file's own schema that has the name.
func (r *Reader) Column(name string) (*Column, error) {
	field := r.meta.Schema.ByName(name)
	if field == nil {
		return nil, errs.New(errs.NotFound, "%s has no column %q", r.path, name)
	}
	return Bind(field, func(id int32) (*Reader, int, error) {
		if column, ok := r.meta.columnOf[id]; ok {
			return r, column, nil
		}
		return nil, 0, nil
	})
}

func (r *Reader) page(src *source, column, page int) (encoding.Page, error) {
	key := cache.Key{Kind: "page", Path: r.path, N: int64(column)<<32 | int64(page)}
	if opened, ok := cache.Peek[encoding.Page](r.cache, key); ok {
		return opened, nil
	}
	return cache.Get(src.ctx, r.cache, key, func(context.Context) (encoding.Page, int64, error) {
		opened, err := r.openPage(src, column, page)
		if err != nil {
			return nil, 0, err
		}
		return opened, opened.HeldBytes(), nil
	})
}

func (r *Reader) openPage(src *source, column, page int) (encoding.Page, error) {
	if r.meta.Version == V0_1 {
		return r.openLegacyPage(src, column, page)
	}
	return encoding.OpenPage(src, r.meta.columns[column].pages[page])
}

// storeError marks an error of the store, which already names the file.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

// blame names the file in an error about its content.
func (r *Reader) blame(err error) error {
	if failed, ok := errors.AsType[storeError](err); ok {
		return failed.error
	}
	if errs.Is(err, errs.Corrupt) {
		return fmt.Errorf("%s is damaged: %w; restore it from a backup", r.path, err)
	}
	return fmt.Errorf("%s: %w", r.path, err)
}

func corrupt(format string, args ...any) error { return errs.New(errs.Corrupt, format, args...) }

func errOutside(offset, length uint64) error {
	return corrupt("it refers to %d bytes at offset %d, past its end", length, offset)
}
