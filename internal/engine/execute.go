package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/planner/logical"
)

// Outcome is what a statement did.
type Outcome struct {
	RowsAffected int64
	// Version is the one that the statement committed, if any.
	Version uint64
	// Settings replace the session's, if not nil.
	Settings map[string]string
}

// Execute runs any statement. The rows of a query are counted and dropped.
func (e *Engine) Execute(ctx context.Context, request Request) (_ Outcome, err error) {
	defer errs.Recover(&err)
	s, err := e.parse(request)
	if err != nil {
		return Outcome{}, err
	}
	if !s.parsed.Writes() {
		return s.count(ctx)
	}
	ctx, end := e.begin(ctx, 0)
	defer end()
	plan, err := s.parsed.Plan(ctx, s.planRequest())
	if err != nil {
		return Outcome{}, err
	}
	return s.carryOut(ctx, plan.Command)
}

func (s *statement) count(ctx context.Context) (outcome Outcome, err error) {
	rows, err := s.query(ctx)
	if err != nil {
		return outcome, err
	}
	err = batch.ForEach(ctx, rows, func(b arrow.RecordBatch) error {
		outcome.RowsAffected += b.NumRows()
		return nil
	})
	return outcome, err
}

func (s *statement) carryOut(ctx context.Context, command logical.Command) (Outcome, error) {
	if _, onlySession := command.(*logical.Set); !onlySession {
		if err := s.writable(); err != nil {
			return Outcome{}, err
		}
	}
	switch command := command.(type) {
	case *logical.Call:
		return s.call(ctx, command)
	case *logical.Set:
		return s.set(command)
	}
	return Outcome{}, errs.New(errs.Unsupported, "%s is not supported", command.Verb())
}
