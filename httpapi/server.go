// Package httpapi is Tollboard's HTTP API, as openapi.yaml describes it.
//
// Each route is one function in one table, and every request passes through the same
// handler (handler.go). A [Server] is an [http.Handler], for use in any Go program.
// [Server.Serve] runs that handler on a transport that costs less per request.
package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/envoy"
	"github.com/tollboard/tollboard/limits/gateway"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/catalog"
)

// Keyring holds the valid tokens; set them with Replace. The zero Keyring
// admits anyone who can connect, so serve it on loopback only.
type Keyring = auth.Keyring

// Token describes one token to a [Keyring].
type Token = auth.Token

// Scope is a kind of access, such as "limit" or "scores:read".
type Scope = auth.Scope

// HashToken returns the digest of a secret, for [Token].SHA256.
func HashToken(secret string) string { return auth.HashSecret(secret) }

// Options configure a [Server]. The routes of a nil component return 404.
type Options struct {
	// Limiter serves /limit, /policies and the gateway routes.
	Limiter *limits.Limiter
	// Gateways holds the rules of the gateway routes. Nil defines no gateway.
	Gateways *gateway.Registry
	// LegacyHeaders reports whether decisions also carry X-RateLimit-Limit,
	// -Remaining and -Reset. Nil means false.
	LegacyHeaders func() bool
	// Envoy serves /limit/envoy.
	Envoy *envoy.Service

	// Leaderboards serves /leaderboards and /players.
	Leaderboards *leaderboard.Service

	// Data serves /eval, /redis and /keys.
	Data store.Data
	// Scripts serves /scripts. See [OpenScripts].
	Scripts *catalog.Table[NamedScript]
	// SharedStore is true if Data can access the service's own keys, as on Valkey.
	// Raw commands and scripts then need the admin scope.
	SharedStore bool

	// Backup starts a backup, for /backup.
	Backup func() (*journal.Backup, error)

	// Keyring authenticates callers. Nil is an empty keyring.
	Keyring *Keyring
	// Origins lists the web origins, such as "https://game.example", whose
	// pages may call the API. "*" allows all, once a token is needed.
	Origins []string
	// MaxConnections limits the open connections of [Server.Serve]. Zero is 10,000.
	MaxConnections int
	// BufferBudget bounds the memory of connections, requests and responses. Nil is unlimited.
	BufferBudget *BufferBudget
	// StoreHealth reports to /readyz why the store is unavailable, and which of its
	// settings are unsafe. It must not block, and its result is public.
	StoreHealth func() (problems, warnings []string)
	// Metrics serves /metrics.
	Metrics http.Handler
	// Instrument is called once for each route, and the function that it returns after
	// each of that route's requests.
	Instrument func(method, pattern string) func(status int, elapsed time.Duration)
	// Logger receives internal errors. Nil is the default logger.
	Logger *slog.Logger
}

// Server serves the API. It is safe for concurrent use.
type Server struct {
	opts   Options
	router *router
	// fallbackRoute handles the requests that match no route.
	fallbackRoute *route
	// streamsCtx is canceled to end event streams, which would otherwise delay a shutdown.
	streamsCtx    context.Context
	cancelStreams context.CancelFunc
}

// New returns a server for the components in opts.
func New(opts Options) *Server {
	opts.Keyring = cmp.Or(opts.Keyring, new(Keyring))
	opts.MaxConnections = cmp.Or(opts.MaxConnections, 10_000)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	s := &Server{opts: opts, router: newRouter()}
	s.streamsCtx, s.cancelStreams = context.WithCancel(context.Background())
	for _, rt := range s.listRoutes() {
		if !rt.isDisabled {
			s.registerRoute(&rt)
		}
	}
	s.fallbackRoute = &route{pattern: "unmatched", scope: publicScope, handle: s.handleUnmatched}
	return s
}

// listRoutes returns the route table, including disabled routes.
func (s *Server) listRoutes() []route {
	return slices.Concat(
		s.listLimitRoutes(),
		s.listBoardRoutes(),
		s.listDataRoutes(),
		s.listBackupRoutes(),
		listConsoleRoutes(),
		s.listOperationRoutes(),
	)
}

// CloseStreams ends all event streams, current and future. Register it with
// [http.Server.RegisterOnShutdown]; [Server.Serve] calls it automatically.
func (s *Server) CloseStreams() { s.cancelStreams() }
