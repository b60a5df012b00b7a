package flight

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/flight/internal/wire"
	"github.com/javelin/javelin/internal/engine"
	"github.com/javelin/javelin/pb/ticketpb"
)

// outcomeSchema is the result of a write that was sent as a query.
var outcomeSchema = arrow.NewSchema([]arrow.Field{
	{Name: "rows_affected", Type: arrow.PrimitiveTypes.Int64},
	{Name: "version", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
}, nil)

func outcomeBatch(outcome *ticketpb.Outcome) arrow.RecordBatch {
	var version any
	if outcome.Version > 0 {
		version = int64(outcome.Version)
	}
	return buildRows(outcomeSchema, []any{outcome.RowsAffected, version})
}

// execute runs any statement once, and keeps the settings that a SET leaves.
func (s *service) execute(ctx context.Context, st statement) (engine.Outcome, error) {
	set, err := s.settingsOf(ctx)
	if err != nil {
		return engine.Outcome{}, err
	}
	before := set.forEngine()
	outcome, err := s.engine.Execute(ctx, engine.Request{SQL: st.sql, Params: st.params, Settings: before})
	if err == nil && outcome.Settings != nil {
		err = s.changeSession(ctx, before, outcome.Settings)
	}
	return outcome, err
}

// writeInfo runs a write and issues a ticket that holds only its outcome.
func (s *service) writeInfo(ctx context.Context, descriptor *pb.FlightDescriptor, sub *submission) (*pb.FlightInfo, error) {
	if sub.parameterRows != 1 {
		return nil, errParameterRows(sub.parameterRows)
	}
	outcome, err := s.execute(ctx, statement{sql: sub.request.SQL, params: sub.request.Params})
	if err != nil {
		return nil, err
	}
	endpoint, err := endpointOf(&ticketpb.Outcome{RowsAffected: outcome.RowsAffected, Version: outcome.Version})
	if err != nil {
		return nil, err
	}
	info := newInfo(descriptor, outcomeSchema, endpoint)
	info.TotalRecords = outcome.RowsAffected // ADBC reports it as the cursor's row count
	info.AppMetadata = outcomeJSON(outcome)
	return info, nil
}

// preparedUpdate runs a prepared statement with the parameters of a stream.
func (s *service) preparedUpdate(stream dataStream, first *pb.FlightData, handle []byte) (engine.Outcome, error) {
	ctx := stream.Context()
	sql, parameters, err := s.resolveHandle(handle)
	if err != nil {
		return engine.Outcome{}, err
	}
	rows, err := receive(stream, first)
	if err == nil {
		parameters, err = encodeRows(ctx, rows)
	}
	if err != nil && !errors.Is(err, wire.ErrNoSchema) {
		return engine.Outcome{}, err
	}
	params, count, err := decodeRows(ctx, parameters)
	if err != nil {
		return engine.Outcome{}, err
	}
	if count != 1 {
		return engine.Outcome{}, errParameterRows(count)
	}
	return s.execute(ctx, statement{sql: sql, params: params})
}

func updateResult(outcome engine.Outcome, err error) (proto.Message, error) {
	return &pb.DoPutUpdateResult{RecordCount: outcome.RowsAffected}, err
}

// sqlAction runs a statement for a plain Flight client.
func (s *service) sqlAction(ctx context.Context, body []byte) ([]byte, error) {
	c, err := parseCommand("action's body", body)
	if err != nil {
		return nil, err
	}
	if c.message != nil {
		return nil, unexpected(`the action "sql"`, c.message)
	}
	outcome, err := s.execute(ctx, c.statement)
	if err != nil {
		return nil, err
	}
	return outcomeJSON(outcome), nil
}

func outcomeJSON(outcome engine.Outcome) []byte {
	if outcome.Version == 0 {
		return fmt.Appendf(nil, `{"rows_affected": %d, "version": null}`, outcome.RowsAffected)
	}
	return fmt.Appendf(nil, `{"rows_affected": %d, "version": %d}`, outcome.RowsAffected, outcome.Version)
}
