// Package flight serves the Lance tables under a root over Arrow Flight and
// Flight SQL.
package flight

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"runtime"
	"time"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/javelin/javelin/flight/internal/wire"
	"github.com/javelin/javelin/internal/engine"
	"github.com/javelin/javelin/lanceio/store"
)

// Config says what a Server serves. A zero field takes its default.
type Config struct {
	// Root is the folder that holds the tables.
	Root string
	// Store holds the tables instead of Root.
	Store store.Store
	// Staleness is how long a query may miss what another program has committed.
	Staleness time.Duration
	// CacheSize bounds the metadata and index caches, in bytes.
	CacheSize int64
	// MemoryLimit bounds what running statements hold, in bytes.
	MemoryLimit int64
	// QueryTimeout bounds the time that one statement runs.
	QueryTimeout time.Duration
	// ReadOnly refuses every write.
	ReadOnly bool
	// ImportDir is the folder that COPY may read.
	ImportDir string
	// Version is the build that the server reports.
	Version string
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// Server is a Flight SQL server.
type Server struct {
	grpc   *grpc.Server
	engine *engine.Engine
}

// New opens the root and returns a server that is ready to Serve.
func New(config Config) (*Server, error) {
	if config.Logger == nil {
		config.Logger = slog.Default()
	}
	e, err := engine.New(engine.Config{
		Root:         config.Root,
		Store:        config.Store,
		Staleness:    config.Staleness,
		CacheSize:    config.CacheSize,
		MemoryLimit:  config.MemoryLimit,
		QueryTimeout: config.QueryTimeout,
		ReadOnly:     config.ReadOnly,
		ImportDir:    config.ImportDir,
		Logger:       config.Logger,
	})
	if err != nil {
		return nil, err
	}
	s := newService(e, config)
	server := grpc.NewServer(append(transportOptions(),
		grpc.UnaryInterceptor(s.guardUnary), grpc.StreamInterceptor(s.guardStream))...)
	pb.RegisterFlightServiceServer(server, s)
	return &Server{grpc: server, engine: e}, nil
}

func transportOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ForceServerCodecV2(wire.Codec()),
		grpc.MaxRecvMsgSize(wire.MaxUpload),
		// Fixed windows spare each request the ping that sizes a dynamic one.
		grpc.StaticStreamWindowSize(4 << 20),
		grpc.StaticConnWindowSize(16 << 20),
		grpc.WriteBufferSize(512 << 10),
		// Workers keep their grown stacks. When all are busy, gRPC starts a goroutine.
		grpc.NumStreamWorkers(uint32(4 * runtime.GOMAXPROCS(0))),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	}
}

// Serve answers the connections of a listener, which it closes. It returns nil
// once Shutdown has been called. One server can serve several listeners.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.grpc.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Shutdown refuses new calls and lets running ones finish until ctx ends, when
// it cancels them. It returns once all have ended.
func (s *Server) Shutdown(ctx context.Context) error {
	keep := context.AfterFunc(ctx, s.grpc.Stop)
	s.grpc.GracefulStop()
	keep()
	return s.engine.Close()
}

// service implements the Flight RPCs.
type service struct {
	pb.UnimplementedFlightServiceServer
	engine   *engine.Engine
	config   Config
	bindings *recent[string, []byte]
	sessions *recent[connection, settings]
	running  runningQueries
}

func newService(e *engine.Engine, config Config) *service {
	return &service{
		engine:   e,
		config:   config,
		bindings: newRecent[string, []byte](maxHeldParameters, bindingIdleTime),
		sessions: newRecent[connection, settings](maxSessions, sessionIdleTime),
	}
}
