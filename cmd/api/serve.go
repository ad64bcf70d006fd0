package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/tollboard/tollboard/server"
)

// serveCommand holds the flags of the service, which docs/configuration.md lists.
// Their constraints are declared on [server.Config].
type serveCommand struct {
	HTTP           address  `group:"Listeners" default:"127.0.0.1:8080" help:"Address of the HTTP API. An address outside loopback requires a token."`
	RESP           address  `group:"Listeners" placeholder:"ADDR" help:"Address of the Redis protocol listener, such as 127.0.0.1:6379."`
	GRPC           address  `group:"Listeners" placeholder:"ADDR" help:"Address of Envoy's rate limit service, such as 127.0.0.1:8081."`
	MaxConnections int      `group:"Listeners" default:"10000" help:"Maximum number of connections on each listener."`
	TLSCert        string   `group:"Listeners" placeholder:"FILE" help:"PEM certificate chain, which enables TLS on every listener."`
	TLSKey         string   `group:"Listeners" placeholder:"FILE" help:"PEM private key of the certificate."`
	CORSOrigins    []string `group:"Listeners" placeholder:"ORIGIN" help:"Origins whose pages may call the API, such as https://game.example."`

	Config      string `group:"Rules" placeholder:"FILE" help:"YAML with policies, gateways, leaderboards and tokens; reloaded when it changes."`
	EnvoyConfig string `group:"Rules" placeholder:"DIR" help:"Rule files in the format of envoyproxy/ratelimit; reloaded when they change."`
	Token       string `group:"Rules" placeholder:"TOKEN" help:"A token with every scope. Prefer the environment variable: other users can see a command line."`

	DataDir   string   `group:"Storage" default:"./tollboard-data" help:"Directory for the log and snapshots."`
	Fsync     string   `group:"Storage" default:"always" help:"always, or everysec, which acknowledges sooner but can lose a second of writes in a power failure."`
	Ephemeral bool     `group:"Storage" help:"Keep the data in memory only."`
	MaxMemory byteSize `group:"Storage" placeholder:"SIZE" help:"Memory limit for data, such as 256MB. The default is derived from the container or host."`
	Store     string   `group:"Storage" placeholder:"URL" help:"Keep the data on Valkey or Redis (redis:// or rediss://). Required for more than one replica."`

	ScriptTimeout   durationFlag `group:"Scripts" default:"1s" help:"Maximum run time of a user script."`
	ScriptMaxMemory byteSize     `group:"Scripts" default:"64MB" help:"Maximum memory of a user script."`
	ScriptMaxSource byteSize     `group:"Scripts" default:"256KB" help:"Maximum size of a script's source."`
	ScriptMaxDepth  int          `group:"Scripts" default:"1000" help:"Maximum nesting depth of a script's source, JSON and reply."`

	LogLevel  slog.Level `group:"Logs" default:"info" help:"debug, info, warn or error."`
	LogFormat logFormat  `group:"Logs" default:"text" help:"text or json."`
}

// Run serves until ctx ends, and reloads on SIGHUP.
func (c *serveCommand) Run(ctx context.Context, term terminal, command *kong.Context) error {
	// Loading the data can be slow, and a SIGHUP meanwhile must not be fatal or lost.
	reloadSignals := make(chan os.Signal, 1)
	signal.Notify(reloadSignals, syscall.SIGHUP)
	defer signal.Stop(reloadSignals)

	config := c.buildConfig()
	config.Logger, config.Version, config.TuneGarbageCollector = c.newLogger(term.stderr), getVersion(), true
	// Every flag has its default by now, so a zero is the user's and must be rejected.
	if err := config.Validate(); err != nil {
		return translateConfigError(err, command.Flags())
	}
	service, err := server.New(ctx, config)
	if err != nil {
		return translateConfigError(err, command.Flags())
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go reloadOnSignal(ctx, service, reloadSignals)
	return service.Run(ctx)
}

func reloadOnSignal(ctx context.Context, service *server.Server, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			_ = service.Reload(ctx) // The server logs the result.
		}
	}
}

func (c *serveCommand) buildConfig() server.Config {
	return server.Config{
		HTTP: string(c.HTTP), RESP: string(c.RESP), GRPC: string(c.GRPC),
		MaxConnections: c.MaxConnections, TLSCert: c.TLSCert, TLSKey: c.TLSKey, CORSOrigins: c.CORSOrigins,
		ConfigFile: c.Config, EnvoyConfig: c.EnvoyConfig, Token: c.Token,
		DataDir: c.DataDir, Fsync: server.FsyncMode(strings.ToLower(c.Fsync)), Ephemeral: c.Ephemeral,
		MaxMemory: int64(c.MaxMemory), Store: c.Store,
		ScriptTimeout: c.ScriptTimeout.Std(), ScriptMaxMemory: int(c.ScriptMaxMemory),
		ScriptMaxSource: int(c.ScriptMaxSource), ScriptMaxDepth: c.ScriptMaxDepth,
	}
}

func (c *serveCommand) newLogger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// translateConfigError replaces the field names of a [server.ConfigError] with
// flag names, and adds the remediation that applies only to a command line.
func translateConfigError(err error, flags []*kong.Flag) error {
	configErr, ok := errors.AsType[*server.ConfigError](err)
	if !ok {
		return err
	}
	translated, remediation := &server.ConfigError{Err: configErr.Err}, ""
	for _, name := range configErr.Fields {
		for _, flag := range flags {
			if strings.EqualFold(strings.ReplaceAll(flag.Name, "-", ""), name) {
				name = "--" + flag.Name
				if flag.Target.Type() == reflect.TypeFor[byteSize]() {
					remediation = " (in bytes; specify a unit, as in 256MB)"
				}
			}
		}
		translated.Fields = append(translated.Fields, name)
	}
	if errors.Is(err, server.ErrTokenRequired) {
		remediation = ".\nGenerate a token with `tollboard token`, and pass it as TOLLBOARD_TOKEN or --token."
	}
	return fmt.Errorf("%w%s", translated, remediation)
}
