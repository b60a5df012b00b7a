package main

import (
	"context"
	"embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/javelin/javelin/internal/shell"
)

// sample is written by testdata/demo/generate.py.
//
//go:embed all:sample
var sample embed.FS

var demoQueries = []string{
	"SELECT id, name, price FROM items WHERE price < 50 AND category = 'café' LIMIT 5",
	"SELECT id, price, _distance FROM vector_search('items', 'vec', [1, 0, 2, 0, 1, 0, 2, 0], k => 5, nprobes => 4)",
}

type demoCommand struct {
	Serve    bool   `help:"Keep serving afterwards."`
	Listen   string `default:"127.0.0.1:32010" placeholder:"HOST:PORT" help:"Where to listen with --serve (default ${default})."`
	Insecure bool   `help:"Let --serve listen beyond loopback."`
	engineFlags
}

func (c *demoCommand) Run() error {
	ctx, stop := interruptible()
	defer stop()
	dir, err := os.MkdirTemp("", "javelin-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, sample); err != nil {
		return err
	}
	address := "127.0.0.1:0"
	if c.Serve {
		address = c.Listen
	}
	return serve(ctx, c.config(filepath.Join(dir, "sample")), listening{address: address, insecure: c.Insecure, drain: drainTime}, func(ctx context.Context, uri string) error {
		if err := runDemo(ctx, uri); err != nil || !c.Serve {
			return err
		}
		fmt.Printf("\nStill serving; Ctrl-C stops. Try: javelin sql %s \"SELECT * FROM items LIMIT 3\"\n", uri)
		<-ctx.Done()
		return nil
	})
}

func runDemo(ctx context.Context, uri string) error {
	client, err := shell.Dial(uri)
	if err != nil {
		return err
	}
	defer client.Close()
	for _, query := range demoQueries {
		fmt.Printf("\n> %s\n\n", query)
		for _, statement := range []string{"EXPLAIN " + query, query} {
			if err := client.Print(ctx, os.Stdout, shell.Table, statement); err != nil {
				return err
			}
		}
	}
	return nil
}
