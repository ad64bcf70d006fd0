// Package respapi serves the engine to Redis clients: RESP2, RESP3 and inline
// commands, with one write for each pipelined batch.
package respapi

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/internal/conncap"
)

// Options configure [Serve].
type Options struct {
	Engine *engine.Engine
	// Keyring checks AUTH's password as a token. Nil disables authentication.
	Keyring *auth.Keyring
	// Budget bounds the memory of requests and replies. Nil is unlimited.
	Budget *budget.Budget
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

const (
	// drainTimeout is how long a stopping server waits for a client to read its replies.
	drainTimeout     = 5 * time.Second
	acceptRetryDelay = 50 * time.Millisecond
)

// Serve accepts and serves clients until ctx is canceled or the listener is closed. It
// returns once each has been sent the replies to the commands that were run.
func Serve(ctx context.Context, listener net.Listener, opts Options) error {
	if opts.Logger == nil {
		opts.Logger = slog.Default()
	}
	var clients sync.WaitGroup
	defer clients.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { listener.Close() })
	for {
		switch socket, err := listener.Accept(); {
		case err == nil:
			clients.Go(func() { serveClient(ctx, socket, opts) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // A temporary error, such as running out of file descriptors.
			opts.Logger.Warn("cannot accept a RESP client", "error", err)
			time.Sleep(acceptRetryDelay)
		}
	}
}

func serveClient(ctx context.Context, socket net.Conn, opts Options) {
	defer socket.Close()
	defer func() {
		if cause := recover(); cause != nil {
			opts.Logger.Error("panic in a RESP command", "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	err := serveSession(ctx, socket, opts)
	if _, isRejected := errors.AsType[budgetError](err); isRejected {
		conncap.Drain(socket) // The client may still be sending its request.
	}
	opts.Logger.Debug("RESP client disconnected", "address", socket.RemoteAddr(), "cause", err)
}

func serveSession(ctx context.Context, socket net.Conn, opts Options) error {
	c := newConn(ctx, socket, opts)
	defer c.releaseMemory()
	defer c.session.Close()
	defer c.markDisconnected()
	defer context.AfterFunc(ctx, func() {
		_ = socket.SetReadDeadline(time.Now())
		_ = socket.SetWriteDeadline(time.Now().Add(drainTimeout))
	})()
	return c.serveCommands()
}

func (opts Options) getRole(password string) engine.Role {
	if opts.Keyring == nil {
		return engine.RoleAdmin
	}
	switch grant, err := opts.Keyring.Authenticate([]byte(password)); {
	case err != nil:
		return engine.RoleNone
	case grant.HasScope(auth.Admin) && grant.RequireUnrestricted() == nil:
		return engine.RoleAdmin
	case grant.HasScope(auth.Data):
		return engine.RoleData
	default:
		return engine.RoleNone
	}
}
