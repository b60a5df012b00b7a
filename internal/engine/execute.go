package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec"
	"github.com/javelin/javelin/lanceio/batch"
	"github.com/javelin/javelin/lanceio/budget"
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
	return s.write(ctx, nil)
}

// ExecuteMany runs a write with many rows of parameters as one commit, and closes their stream.
func (e *Engine) ExecuteMany(ctx context.Context, request Request, params batch.Stream) (_ Outcome, err error) {
	defer errs.Recover(&err)
	defer params.Close()
	s, err := e.parse(request)
	if err != nil {
		return Outcome{}, err
	}
	if !s.parsed.Writes() {
		return Outcome{}, errs.New(errs.Invalid, "a query takes one row of parameters; DoExchange runs it for each of several")
	}
	ctx, end := e.begin(ctx, 0)
	defer end()
	// The rows are kept, since a write that loses a race needs them again.
	memory := budget.Reserve(ctx, "the parameter rows")
	defer memory.Release()
	var rows []arrow.RecordBatch
	defer func() { batch.Release(rows) }()
	err = batch.ForEach(ctx, params, func(b arrow.RecordBatch) error {
		b.Retain()
		rows = append(rows, b)
		return memory.Grow(batch.Size(b))
	})
	if err != nil {
		return Outcome{}, err
	}
	return s.write(ctx, &logical.Relation{Schema: params.Schema(), Open: func(context.Context) (batch.Stream, error) {
		return batch.Rechunk(batch.FromBatches(params.Schema(), rows...), batch.MaxRows, batch.TargetBytes), nil
	}})
}

// write plans a command on the latest versions and carries it out, again if it loses a race.
func (s *statement) write(ctx context.Context, paramRows *logical.Relation) (outcome Outcome, _ error) {
	turn, err := s.general.enter(ctx)
	if err != nil {
		return outcome, err
	}
	defer turn.leave()
	err = s.rerun(ctx, func() error {
		attempt := &statement{s.newCatalog(s.request), s.request, s.parsed}
		request := attempt.planRequest()
		request.ParamRows = paramRows
		plan, err := s.parsed.Plan(ctx, request)
		if err == nil {
			outcome, err = attempt.carryOut(ctx, plan.Command, plan.Root)
		}
		return err
	})
	return outcome, err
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

func (s *statement) carryOut(ctx context.Context, command logical.Command, input exec.Node) (Outcome, error) {
	if err := s.authorize(ctx, command); err != nil {
		return Outcome{}, err
	}
	switch command := command.(type) {
	case *logical.AlterTable:
		return s.alterTable(ctx, command, input)
	case *logical.Call:
		return s.call(ctx, command)
	case *logical.Copy:
		return s.copyFrom(ctx, command)
	case *logical.Change:
		return s.change(ctx, command, input)
	case *logical.CreateIndex:
		return s.createIndex(ctx, command)
	case *logical.CreateTable:
		return s.createTable(ctx, command, input)
	case *logical.DropIndex:
		return dropIndex(ctx, command)
	case *logical.DropTable:
		return s.dropTable(ctx, command)
	case *logical.Insert:
		return s.insert(ctx, command, input)
	case *logical.Set:
		return s.set(command)
	}
	return Outcome{}, errs.New(errs.Unsupported, "%s is not supported", command.Verb())
}
