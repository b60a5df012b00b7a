// Package file declares what tables need of the data file reader.
package file

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/cache"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/lanceio/schema"
	"github.com/javelin/javelin/lanceio/store"
)

type Range struct{ Start, End int64 }

type Reader struct{}

type Column interface {
	Read(context.Context, ...Range) (arrow.Array, error)
	Take(context.Context, []uint32) (arrow.Array, error)
	EstimateBytes(context.Context, Range) (int64, error)
}

var errUnreadable = errs.New(errs.Unsupported, "data files cannot be read")

func (*Reader) Rows() int64 { return 0 }

func Open(context.Context, store.Store, string, int64, *cache.Cache) (*Reader, error) {
	return nil, errUnreadable
}

func Bind(*schema.Field, func(int32) (*Reader, int, error)) (Column, error) {
	return nil, errUnreadable
}
