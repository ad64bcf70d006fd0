// Command tollboard serves exact rate limits and live leaderboards.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

// commandLine lists the subcommands. Each has a Run method, whose parameters
// may be a context.Context, which a signal cancels, a terminal and the *kong.Context.
type commandLine struct {
	Serve serveCommand `cmd:"" default:"withargs" help:"Run the service. This is the default."`
	Check checkCommand `cmd:"" help:"Validate a configuration file."`
	Token tokenCommand `cmd:"" help:"Generate a token, and print its entry for the configuration file."`

	Backup  backupCommand  `cmd:"" help:"Save a running service's data to a file."`
	Restore restoreCommand `cmd:"" help:"Restore a backup into an empty data directory or store."`
	Repair  repairCommand  `cmd:"" help:"Report what a damaged data directory has lost, and optionally truncate its log."`

	Import importCommand `cmd:"" help:"Import scores from a large file, or from a sorted set on a Redis server."`

	Health  healthCommand  `cmd:"" help:"Check whether the service on this host is ready."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

const description = `Exact rate limits and live leaderboards. With no arguments it serves on 127.0.0.1:8080, with a console at /ui and the API's reference at /openapi.yaml:

    curl localhost:8080/limit -d '{"key":"user:42","limit":100,"window":"1m"}'
    curl -X PUT localhost:8080/leaderboards/arena -d '{}'
    curl localhost:8080/leaderboards/arena/scores -d '{"player":"amy","score":9}'`

// terminal holds a subcommand's output streams: stdout for results, stderr for the rest.
type terminal struct{ stdout, stderr io.Writer }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := runCommandLine(ctx, os.Args[1:], terminal{os.Stdout, os.Stderr}); err != nil {
		fmt.Fprintln(os.Stderr, "tollboard:", err)
		os.Exit(1)
	}
}

func runCommandLine(ctx context.Context, args []string, term terminal) error {
	command, err := newParser(term).Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see tollboard --help)", err)
	}
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(term)
}

func newParser(term terminal) *kong.Kong {
	return kong.Must(new(commandLine),
		kong.Name("tollboard"),
		kong.Description(description),
		kong.DefaultEnvars("TOLLBOARD"),
		kong.Writers(term.stdout, term.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 120}),
		kong.Help(printHelp),
	)
}

// printHelp follows the list of subcommands with the flags of the default one.
func printHelp(options kong.HelpOptions, command *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, command); err != nil || command.Selected() != nil {
		return err
	}
	serve, err := kong.Trace(command.Kong, []string{"serve"})
	if err != nil {
		return err
	}
	fmt.Fprintln(command.Stdout)
	return kong.DefaultHelpPrinter(options, serve)
}

// release is set by the linker in a release build.
var release string

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, info.Main.Version)
	}
	return release
}

type versionCommand struct{}

func (versionCommand) Run(term terminal) error {
	_, err := fmt.Fprintf(term.stdout, "tollboard %s (%s, %s/%s)\n", getVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
