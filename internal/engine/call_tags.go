package engine

import (
	"context"

	"github.com/javelin/javelin/lanceio/dataset"
)

var (
	createTagProcedure = setTagProcedure((*dataset.Table).CreateTag)
	updateTagProcedure = setTagProcedure((*dataset.Table).UpdateTag)
	deleteTagProcedure = procedure{
		parameters: []parameter{{"tag", textParameter, true}},
		run: func(ctx context.Context, call procedureCall) (Outcome, error) {
			return Outcome{}, call.snapshot.Table().DeleteTag(ctx, argument(call, "tag", ""))
		},
	}
)

func setTagProcedure(set func(*dataset.Table, context.Context, string, uint64) error) procedure {
	return procedure{
		parameters: []parameter{{"tag", textParameter, true}, {"version", versionParameter, false}},
		run: func(ctx context.Context, call procedureCall) (Outcome, error) {
			version, err := call.version(ctx)
			if err != nil {
				return Outcome{}, err
			}
			return Outcome{}, set(call.snapshot.Table(), ctx, argument(call, "tag", ""), version)
		},
	}
}
