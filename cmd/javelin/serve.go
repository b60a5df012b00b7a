package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/javelin/javelin/flight"
	"github.com/javelin/javelin/internal/build"
)

// drainTime is how long calls under way may take once a signal has come.
const drainTime = 30 * time.Second

// engineFlags are shared by the commands that open a root.
type engineFlags struct {
	CacheSize    byteSize      `default:"1GiB" placeholder:"SIZE" help:"Memory for cached indexes and metadata (default ${default})."`
	MemoryLimit  byteSize      `default:"2GiB" placeholder:"SIZE" help:"Memory that running statements may hold together (default ${default})."`
	QueryTimeout time.Duration `placeholder:"TIME" help:"Cancel a query that takes longer, as in 30s (default none)."`
	ReadOnly     bool          `help:"Refuse every write."`
	storageFlags
	ImportDir string `type:"existingdir" placeholder:"FOLDER" help:"The only folder that COPY may read (default none)."`
}

func (f engineFlags) config(root string) flight.Config {
	return flight.Config{
		Root:         root,
		CacheSize:    int64(f.CacheSize),
		MemoryLimit:  int64(f.MemoryLimit),
		QueryTimeout: f.QueryTimeout,
		ReadOnly:     f.ReadOnly,
		ImportDir:    f.ImportDir,
		Version:      build.Version(),
		Logger:       slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}
}

type serveCommand struct {
	Root   string `arg:"" help:"The folder or s3:// URL that holds the tables."`
	Listen string `default:"127.0.0.1:32010" placeholder:"HOST:PORT" help:"Where to listen; port 0 picks a free one (default ${default})."`
	engineFlags
}

func (c *serveCommand) Run() error {
	ctx, stop := interruptible()
	defer stop()
	config := c.config(c.Root)
	if err := c.openStorage(ctx, &config); err != nil {
		return err
	}
	warnUnlessWritable(ctx, config)
	return serve(ctx, config, c.Listen, func(ctx context.Context, _ string) error {
		<-ctx.Done()
		return nil
	})
}

// serve runs a server for as long as use does, then drains it.
func serve(ctx context.Context, config flight.Config, address string, use func(ctx context.Context, uri string) error) error {
	tuneCollector()
	server, err := flight.New(config)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return errors.Join(fmt.Errorf("%w; choose another address with --listen", err), shutDown(server))
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() {
		served <- server.Serve(listener)
		stop()
	}()
	uri := "grpc://" + listener.Addr().String()
	fmt.Println("listening on", uri)
	return errors.Join(use(ctx, uri), shutDown(server), <-served)
}

func shutDown(server *flight.Server) error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	return server.Shutdown(ctx)
}
