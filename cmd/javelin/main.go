// Javelin serves Lance tables over Arrow Flight SQL.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Serve   serveCommand   `cmd:"" help:"Serve the tables under a root."`
	SQL     sqlCommand     `cmd:"" name:"sql" help:"Run SQL against a server or a root."`
	Inspect inspectCommand `cmd:"" help:"Describe a table, or one Lance file."`
	Import  importCommand  `cmd:"" help:"Stream local Parquet, CSV or JSON Lines files into a table."`
	Demo    demoCommand    `cmd:"" help:"Serve a sample table, and run a scan and a search on it."`
	User    userCommand    `cmd:"" help:"Edit the users and rights of an auth file."`
	Health  healthCommand  `cmd:"" help:"Succeed if a running server is healthy."`
	Version versionCommand `cmd:"" help:"Print the build, the Lance file versions and the SIMD level."`
}

func main() {
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	command := kong.Parse(&commands{},
		kong.Name("javelin"),
		kong.Description("Serves Lance tables over Arrow Flight SQL."),
		kong.DefaultEnvars("JAVELIN"),
		kong.ShortUsageOnError(),
	)
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "javelin:", err)
		os.Exit(1)
	}
}

// interruptible returns a context that the first SIGINT or SIGTERM ends. A
// second signal kills the process.
func interruptible() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
