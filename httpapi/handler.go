package httpapi

// Every request follows this file from top to bottom: the transport calls
// HandleRequest, which finds the route, authenticates, reads the input, calls the
// route's handler, maps its error and records metrics.

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/tollboard/tollboard/httpapi/internal/transport"
	"github.com/tollboard/tollboard/internal/auth"
)

// Serve handles requests on the listener until ctx is done. It then waits up to
// ten seconds for the requests in progress, and returns nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	return transport.Serve(ctx, listener, transport.Options{
		Handler: requestHandler{s}, MaxConnections: s.opts.MaxConnections, BufferBudget: s.opts.BufferBudget,
		Logger: s.opts.Logger, OnShutdown: s.CloseStreams,
	})
}

// ServeHTTP implements [http.Handler]. To serve the API under a prefix, wrap it in
// [http.StripPrefix].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	transport.ServeHTTP(requestHandler{s}, s.opts.BufferBudget, w, r)
}

// requestHandler implements [transport.Handler] without adding to Server's API.
type requestHandler struct{ *Server }

func (h requestHandler) HandleRequest(ctx context.Context, trip transport.RoundTrip) {
	x := acquireExchange(ctx, trip)
	defer x.returnToPool()
	if x.route = h.router.findRoute(&x.match, x.method, x.path); x.route == nil {
		x.route = h.fallbackRoute
	}
	var startTime time.Time
	if x.route.recordMetrics != nil {
		startTime = time.Now()
	}
	if err := h.runRoute(x); err != nil {
		if isUnexpected(err) && ctx.Err() == nil && !x.isDisconnected {
			h.opts.Logger.Error("request failed", "route", x.route.pattern, "error", err)
		}
		x.sendError(err)
	}
	if x.route.recordMetrics != nil {
		x.route.recordMetrics(x.status, time.Since(startTime))
	}
}

// runRoute converts a panic to an error.
func (s *Server) runRoute(x *exchange) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.opts.Logger.Error("panic", "route", x.route.pattern, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			err = errInternal
		}
	}()
	if err := s.authenticateRequest(x); err != nil {
		return err
	}
	if err := x.readInput(); err != nil {
		return err
	}
	return x.route.handle(x)
}

func (requestHandler) HandleError(response transport.ResponseWriter, err error) {
	status := setErrorHeaders(response, err)
	response.WriteResponse(status, problemContentType, append(appendProblem(nil, err), '\n'))
}

// GetUploadLimit permits an upload only to a route that the caller may use.
func (h requestHandler) GetUploadLimit(method, path, authorization string) int {
	rt := h.router.findRoute(chi.NewRouteContext(), method, path)
	if rt == nil {
		return 0
	}
	if rt.needsToken() {
		if _, err := h.authorizeToken(auth.ParseBearerToken(authorization), rt.scope); err != nil {
			return 0
		}
	}
	return rt.getBodyLimit()
}
