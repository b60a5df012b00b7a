package engine

import (
	"context"

	"github.com/javelin/javelin/lanceio/dataset"
)

// restoreProcedure counts the rows that the table then has.
var restoreProcedure = procedure{
	parameters: []parameter{{"version", versionParameter, true}},
	run: func(ctx context.Context, call procedureCall) (Outcome, error) {
		version, err := call.version(ctx)
		if err != nil {
			return Outcome{}, err
		}
		restored, err := call.snapshot.Table().Commit(ctx, call.snapshot, dataset.Restore{Version: version})
		if err != nil {
			return Outcome{}, err
		}
		return Outcome{RowsAffected: restored.NumRows(), Version: restored.Version()}, nil
	},
}
