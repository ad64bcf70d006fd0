// Package server builds and runs the whole Tollboard service from a [Config]: the
// store, rate limits, leaderboards and scripts, and the HTTP, RESP and gRPC listeners.
//
// A [Server] installs no signal handler, and changes no setting of the Go runtime
// unless [Config.TuneGarbageCollector] is set. A process may run several.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/internal/conncap"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/envoy"
	"github.com/tollboard/tollboard/limits/gateway"
	"github.com/tollboard/tollboard/server/grpcapi"
	"github.com/tollboard/tollboard/server/metrics"
	"github.com/tollboard/tollboard/server/respapi"
)

// Server is one instance of the service. Its methods are safe for concurrent use.
type Server struct {
	config  Config
	logger  *slog.Logger
	metrics *metrics.Registry

	storage
	limiter *limits.Limiter
	boards  *leaderboard.Service
	envoy   *envoy.Service
	api     httpapi.Options

	reloadState

	listeners struct{ http, resp, grpc net.Listener }
	addresses Addresses

	// lifetime ends when Close is called.
	lifetime    context.Context
	endLifetime context.CancelFunc
	// runMutex is held while the listeners are served, and guards closers.
	runMutex sync.Mutex
	closers  []func() error
}

// New validates config, binds the listeners and loads the data. ctx bounds only
// this call. Connections are queued until [Server.Run] is called; a caller that
// does not call Run must call [Server.Close].
func New(ctx context.Context, config Config) (*Server, error) {
	config = config.WithDefaults()
	if err := config.Validate(); err != nil {
		return nil, err
	}
	s := &Server{config: config, logger: config.Logger}
	s.lifetime, s.endLifetime = context.WithCancel(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, s.endLifetime)
	err := s.initializeComponents(s.lifetime)
	if !detach() && err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Run serves until ctx ends, [Server.Close] is called or a listener fails. It then
// completes the requests in progress and closes the server. It returns nil after
// a clean shutdown, and [ErrClosed] if the server was already closed.
func (s *Server) Run(ctx context.Context) error {
	s.runMutex.Lock()
	defer s.runMutex.Unlock()
	if s.lifetime.Err() != nil {
		return ErrClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(s.lifetime, cancel)
	err := s.serveListeners(ctx)
	s.endLifetime()
	return errors.Join(err, s.releaseResources())
}

// Close stops [Server.Run] and waits for it, and releases the listeners and the
// store. Further calls do nothing.
func (s *Server) Close() error {
	s.endLifetime()
	s.runMutex.Lock()
	defer s.runMutex.Unlock()
	return s.releaseResources()
}

// initializeComponents prepares the server for Run. Files and addresses are checked
// first, so that their errors are reported before any data is loaded or created.
func (s *Server) initializeComponents(ctx context.Context) error {
	s.metrics = metrics.New(s.config.Version)
	s.watchFiles()
	rules, err := loadRules(s.config.ConfigFile, s.config.EnvoyConfig)
	if err != nil {
		return err
	}
	if err := errors.Join(s.loadCertificate(), s.applyTokens(rules)); err != nil {
		return err
	}
	if err := s.openListeners(); err != nil {
		return err
	}
	if err := s.openStorage(ctx); err != nil {
		return err
	}
	if err := s.openComponents(ctx); err != nil {
		return err
	}
	s.registerMetrics()
	return s.applyRules(ctx, rules)
}

func (s *Server) openComponents(ctx context.Context) (err error) {
	limitOptions := limits.Options{Fallback: s.fallback, OverflowBytes: s.maxMemory / 32, OnKeysMasked: s.requestSnapshot, Logger: s.logger}
	if s.limiter, err = limits.New(ctx, s.store, limitOptions); err != nil {
		return err
	}
	s.addCloser(s.limiter.Close)
	s.envoy = envoy.New(s.limiter)
	if s.boards, err = leaderboard.Open(ctx, s.store, leaderboard.Options{Erased: s.requestSnapshot, Logger: s.logger}); err != nil {
		return err
	}
	s.addCloser(s.boards.Close)
	if s.api.Scripts, err = httpapi.OpenScripts(ctx, s.store, s.logger); err != nil {
		return err
	}
	s.addCloser(s.api.Scripts.Close)

	s.api.Limiter = s.limiter
	s.api.Gateways = gateway.NewRegistry(s.limiter)
	s.api.LegacyHeaders = s.legacyHeaders.Load
	s.api.Envoy = s.envoy
	s.api.Leaderboards = s.boards
	s.api.Data = s.store
	s.api.Keyring = &s.keyring
	s.api.Origins = s.config.CORSOrigins
	s.api.MaxConnections = s.config.MaxConnections
	s.api.BufferBudget = s.buffers
	s.api.Metrics, s.api.Instrument = s.metrics.Handler(), s.metrics.InstrumentRoute
	s.api.Logger = s.logger
	return nil
}

// serveListeners runs the listeners and the background work until ctx ends or a
// listener fails, and returns when all have stopped.
func (s *Server) serveListeners(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { s.handleChanges(ctx); return nil })
	group.Go(func() error { s.boards.Run(ctx); return nil })

	api := httpapi.New(s.api)
	group.Go(func() error { return api.Serve(ctx, s.wrapWithTLS(s.listeners.http)) })
	readyLogger := s.logger.With("version", s.config.Version, "http", s.GetURL())

	if listener := s.listeners.resp; listener != nil {
		limitedListener := conncap.Listener(s.wrapWithTLS(listener), conncap.Options{
			MaxConnections: s.config.MaxConnections, Budget: s.buffers, ConnectionSize: respapi.ConnectionSize,
			FormatRejection: func(cause error) string { return "-ERR " + cause.Error() + "\r\n" },
		})
		options := respapi.Options{Engine: s.engine, Keyring: &s.keyring, Budget: s.buffers, Logger: s.logger}
		group.Go(func() error { return respapi.Serve(ctx, limitedListener, options) })
		readyLogger = readyLogger.With("resp", listener.Addr().String())
	}
	if listener := s.listeners.grpc; listener != nil {
		limitedListener := conncap.Listener(listener, conncap.Options{
			MaxConnections: s.config.MaxConnections, Budget: s.buffers, ConnectionSize: grpcapi.ConnectionSize,
		})
		options := grpcapi.Options{Keyring: &s.keyring, TLS: s.newTLSConfig(), Budget: s.buffers, Logger: s.logger}
		group.Go(func() error { return grpcapi.Serve(ctx, limitedListener, s.envoy, options) })
		readyLogger = readyLogger.With("grpc", listener.Addr().String())
	}
	readyLogger.Info("ready", "token_required", !s.keyring.AllowsAnonymous())
	<-ctx.Done()
	s.logger.Info("stopping")
	return group.Wait()
}

func (s *Server) addCloser(closer func()) {
	s.closers = append(s.closers, func() error { closer(); return nil })
}

// releaseResources calls the closers once, in reverse order, after any reload in progress.
func (s *Server) releaseResources() (err error) {
	s.reloadMutex.Lock()
	defer s.reloadMutex.Unlock()
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}
