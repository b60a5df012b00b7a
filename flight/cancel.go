package flight

import (
	"context"
	"slices"
	"sync"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/pb/ticketpb"
)

// runningQueries finds the open streams of an issued ticket by its id.
type runningQueries struct {
	mu      sync.Mutex
	streams map[owned[uint64]][]*context.CancelFunc
}

func (r *runningQueries) add(ctx context.Context, ticket uint64) (_ context.Context, done func()) {
	id := ownedBy(ctx, ticket)
	ctx, cancel := context.WithCancel(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streams == nil {
		r.streams = map[owned[uint64]][]*context.CancelFunc{}
	}
	r.streams[id] = append(r.streams[id], &cancel)
	return ctx, func() {
		cancel()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.streams[id] = slices.DeleteFunc(r.streams[id], func(c *context.CancelFunc) bool { return c == &cancel })
		if len(r.streams[id]) == 0 {
			delete(r.streams, id)
		}
	}
}

func (r *runningQueries) cancel(id owned[uint64]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, cancel := range r.streams[id] {
		(*cancel)()
	}
}

// cancelInfo stops the caller's open streams of a query on this server. A write has already
// run by the time it has a FlightInfo.
func (s *service) cancelInfo(ctx context.Context, info *pb.FlightInfo) (pb.CancelStatus, error) {
	status := pb.CancelStatus_CANCEL_STATUS_NOT_CANCELLABLE
	for _, endpoint := range info.GetEndpoint() {
		c, err := parseCommand("ticket", endpoint.GetTicket().GetTicket())
		if err != nil {
			return 0, err
		}
		if ticket, ok := c.message.(*ticketpb.Query); ok {
			s.running.cancel(ownedBy(ctx, ticket.Id))
			status = pb.CancelStatus_CANCEL_STATUS_CANCELLED
		}
	}
	return status, nil
}

func (s *service) cancelFlightInfo(ctx context.Context, request *pb.CancelFlightInfoRequest) (proto.Message, error) {
	status, err := s.cancelInfo(ctx, request.Info)
	return &pb.CancelFlightInfoResult{Status: status}, err
}

//lint:file-ignore SA1019 CancelQuery is deprecated, but older clients know nothing else.

func (s *service) cancelQuery(ctx context.Context, request *pb.ActionCancelQueryRequest) (proto.Message, error) {
	var info pb.FlightInfo
	if err := proto.Unmarshal(request.Info, &info); err != nil {
		return nil, errs.New(errs.Invalid, "the FlightInfo to cancel is damaged: %v", err)
	}
	status, err := s.cancelInfo(ctx, &info)
	return &pb.ActionCancelQueryResult{Result: pb.ActionCancelQueryResult_CancelResult(status)}, err
}
