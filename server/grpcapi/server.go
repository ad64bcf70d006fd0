// Package grpcapi is the gRPC listener. It serves an [envoy.Service] as Envoy's rate
// limit service, with health checks and reflection.
package grpcapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"runtime/debug"
	"time"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/limits/envoy"
)

const (
	// maxMessageSize is five times the size of the most descriptors with the longest keys.
	maxMessageSize       = 256 << 10
	maxHeaderListSize    = 32 << 10
	maxStreams           = 1024
	streamWindowSize     = 64 << 10
	connectionWindowSize = 1 << 20
	// idleTimeout closes a connection that has no calls.
	idleTimeout = 11 * time.Minute
	// streamWorkers keep their stacks, which a new goroutine would have to grow for each call.
	streamWorkers = 64
	// handshakeAndShutdownTimeout bounds a handshake, and the wait for open calls at
	// shutdown.
	handshakeAndShutdownTimeout = 10 * time.Second
)

// Options are the optional settings of [Serve].
type Options struct {
	// Keyring decides who may call: a token with the scope "limit", sent as
	// "authorization: Bearer TOKEN". Health and reflection need none.
	Keyring *auth.Keyring
	TLS     *tls.Config
	// Budget bounds the memory of calls. Nil is unlimited.
	Budget *budget.Budget
	// Logger receives internal errors.
	Logger *slog.Logger
}

// Serve serves service on listener until ctx ends, and then returns nil. It returns an
// error if the listener fails.
func Serve(ctx context.Context, listener net.Listener, service *envoy.Service, options Options) error {
	serverOptions := []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxMessageSize),
		grpc.MaxHeaderListSize(maxHeaderListSize),
		grpc.InTapHandle(admitCall),
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: idleTimeout}),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.ConnectionTimeout(handshakeAndShutdownTimeout),
		grpc.WaitForHandlers(true),
		// Static flow-control windows avoid a bandwidth estimation ping for each small call.
		grpc.StaticStreamWindowSize(streamWindowSize),
		grpc.StaticConnWindowSize(connectionWindowSize),
		// By default gRPC closes a connection on which Envoy sends frequent keepalive pings.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	}
	if options.TLS != nil {
		serverOptions = append(serverOptions, grpc.Creds(credentials.NewTLS(options.TLS)))
	}
	server, healthServer := grpc.NewServer(serverOptions...), health.NewServer()
	rls.RegisterRateLimitServiceServer(server, &rateLimitServer{service, cmp.Or(options.Keyring, new(auth.Keyring)), cmp.Or(options.Logger, slog.Default())})
	for _, name := range []string{rls.RateLimitService_ServiceDesc.ServiceName, "ratelimit"} { // The second is envoyproxy/ratelimit's.
		healthServer.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	grpc_health_v1.RegisterHealthServer(server, healthServer)
	reflection.Register(server)

	serveResult := make(chan error, 1)
	go func() { serveResult <- server.Serve(accountedListener{listener, options.Budget}) }()
	select {
	case err := <-serveResult:
		server.Stop()
		return err
	case <-ctx.Done():
	}
	healthServer.Shutdown()
	defer time.AfterFunc(handshakeAndShutdownTimeout, server.Stop).Stop()
	server.GracefulStop()
	if err := <-serveResult; !errors.Is(err, grpc.ErrServerStopped) { // That error means Serve had not yet begun.
		return err
	}
	return nil
}

// rateLimitServer adds authentication and gRPC status codes to an [envoy.Service].
type rateLimitServer struct {
	service *envoy.Service
	keyring *auth.Keyring
	logger  *slog.Logger
}

var errInternal = status.Error(codes.Internal, "an internal error occurred: the service's log has the cause")

var statusCodes = map[apierror.Kind]codes.Code{
	apierror.Invalid:      codes.InvalidArgument,
	apierror.Unauthorized: codes.Unauthenticated,
	apierror.Forbidden:    codes.PermissionDenied,
	apierror.Unavailable:  codes.Unavailable,
	apierror.Full:         codes.ResourceExhausted,
}

func (d *rateLimitServer) ShouldRateLimit(ctx context.Context, request *rls.RateLimitRequest) (response *rls.RateLimitResponse, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			d.logger.Error("panic", "route", "ShouldRateLimit", "cause", cause, "stack", string(debug.Stack()))
			response, err = nil, errInternal
		}
	}()
	caller, err := d.authorizeCall(ctx)
	if err == nil {
		response, err = d.service.Decide(ctx, caller, request)
	}
	if err == nil {
		return response, nil
	}
	if ctx.Err() != nil {
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	if kind, _ := errors.AsType[apierror.Kind](err); statusCodes[kind] != codes.OK {
		return nil, status.Error(statusCodes[kind], err.Error())
	}
	d.logger.Error("request failed", "route", "ShouldRateLimit", "error", err)
	return nil, errInternal
}

func (d *rateLimitServer) authorizeCall(ctx context.Context) (*auth.Grant, error) {
	var secret string
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) > 0 {
		secret = auth.ParseBearerToken(values[0])
	}
	grant, err := d.keyring.Authenticate([]byte(secret))
	if err != nil {
		return nil, err
	}
	return grant, grant.RequireScope(auth.Limit)
}
