package valkey

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

var (
	errClosed        = errors.New("the connection is closed")
	errUnreachable   = store.ErrUnavailable.Errorf("the store cannot be reached; retry later")
	errDenied        = store.ErrUnavailable.Errorf("the store denies a command that the service needs; see /readyz")
	errSlotMigrating = store.ErrUnavailable.Errorf("the store is migrating this slot between servers; retry later")
)

// executeRequests sends the requests, following redirections, until each has a result.
func (s *Store) executeRequests(ctx context.Context, key connKey, requests []*request) {
	// NOSCRIPT and the first redirections are retried immediately. A migrating slot is
	// retried with a backoff until the timeout.
	const immediateAttempts = 3
	var deadline time.Time
	for attempt := 1; ; attempt++ {
		s.dispatchRequests(ctx, key, requests)
		if !slices.ContainsFunc(requests, func(req *request) bool { return !req.done }) {
			return
		}
		requests = slices.DeleteFunc(slices.Clone(requests), func(req *request) bool { return req.done })
		if attempt <= immediateAttempts {
			deadline = time.Now().Add(s.settings.timeout)
		} else if time.Now().After(deadline) || !sleepContext(ctx, time.Duration(min(attempt, 25))*time.Millisecond) {
			for _, req := range requests {
				req.setError(errSlotMigrating)
			}
			return
		}
	}
}

// dispatchRequests sends each request once, to all nodes concurrently.
func (s *Store) dispatchRequests(ctx context.Context, key connKey, requests []*request) {
	l := s.topology.Load()
	destination := func(req *request) *node {
		if req.target != nil {
			return req.target
		}
		return l.findOwner(req.slot)
	}
	if len(requests) == 1 {
		s.sendToNode(ctx, destination(requests[0]), key, requests)
		return
	}
	requestsByNode := map[*node][]*request{}
	for _, req := range requests {
		n := destination(req)
		requestsByNode[n] = append(requestsByNode[n], req)
	}
	var deliveries sync.WaitGroup
	for n, nodeRequests := range requestsByNode {
		deliveries.Go(func() { s.sendToNode(ctx, n, key, nodeRequests) })
	}
	deliveries.Wait()
}

// sendToNode sends the requests to one node as one pipeline.
func (s *Store) sendToNode(ctx context.Context, n *node, key connKey, requests []*request) {
	var commandBuf [1]command
	var replyBuf [1]reply.Value
	commands, replies, replicas := commandBuf[:0], replyBuf[:0], 0
	for _, req := range requests {
		commands = req.appendCommands(commands)
		if req.durable {
			replicas = s.getRequiredReplicas()
		}
	}

	var l *nodeConn
	if n != nil && n.getOutageCause() == nil {
		if l = n.mainConn; key.forUserCommands || replicas > 0 {
			l = n.getConn(key)
		}
	}
	var err error
	switch {
	case l == nil:
		err = errUnreachable
	case replicas > 0:
		replies, err = l.sendDurably(ctx, commands, requests[0].slot, replicas)
	default:
		replies, err = l.conn.sendCommands(ctx, replies, commands...)
	}
	if err != nil && !errors.Is(err, store.ErrUnavailable) {
		err = s.handleConnectionError(ctx, l, err)
	}

	for _, req := range requests {
		if size := req.countCommands(); size <= len(replies) {
			s.applyReplies(ctx, req, n, replies[:size])
			replies = replies[size:]
		} else {
			replies = nil
			req.setError(err)
		}
	}
}

// handleConnectionError returns the caller's error for a failed connection, and opens
// the circuit breaker if the server is the cause.
func (s *Store) handleConnectionError(ctx context.Context, l *nodeConn, err error) error {
	if ctx.Err() != nil {
		return store.ErrUnavailable.Errorf("the call ended before the store responded: %w", ctx.Err())
	}
	if l == l.node.mainConn {
		l.node.openBreaker(err)
	} else if isAuthenticationError(err) {
		l.node.loginRejected.Store(true)
	}
	s.refreshRequested.Store(true)
	return errUnreachable
}

// applyReplies sets the request's result, or prepares it for a retry if the replies
// prove that it did not run.
func (s *Store) applyReplies(ctx context.Context, req *request, from *node, replies []reply.Value) {
	// In a transaction the first error is the cause, and the last is EXECABORT.
	req.value = replies[len(replies)-1]
	if req.value.Kind == reply.KindError {
		cause := replies[slices.IndexFunc(replies, func(r reply.Value) bool { return r.Kind == reply.KindError })]
		req.value = reply.Value{}
		if s.prepareRetry(ctx, req, from, cause.Text) {
			return
		}
		if req.commands == nil && isCommandDenied(cause.Text) {
			from.openBreaker(&permissionError{"a command or key of the script " + req.call.Script.Name})
			req.err = errDenied
		} else if req.err = parseOutageError(cause.Text); req.err == nil {
			req.value = cause
		} else {
			s.refreshRequested.Store(true) // The server may be a stale primary.
		}
	}
	req.done = true
}

// prepareRetry reports whether the request must be sent again after the error text,
// and sets its target. Users' scripts can return arbitrary errors, so the error code
// alone is not sufficient.
func (s *Store) prepareRetry(ctx context.Context, req *request, from *node, text string) bool {
	code, detail, _ := strings.Cut(text, " ")
	switch {
	case code == "NOSCRIPT" && req.commands == nil && !req.withSource:
		req.withSource = true
		return true
	case s.mode != Cluster:
		return false
	case text == "TRYAGAIN Multiple keys request during rehashing of slot":
		req.target, req.asking = nil, false
		return true
	case code == "MOVED" || code == "ASK":
		if req.commands != nil {
			// A script can return any text, and following a forged redirection would send the
			// store's password to that address. So the redirection is confirmed with EXISTS.
			response, _ := from.mainConn.conn.runCommand(ctx, "EXISTS", req.key)
			if code, detail, _ = strings.Cut(response.Text, " "); code != "MOVED" && code != "ASK" {
				return false
			}
		}
		slotText, addr, _ := strings.Cut(detail, " ")
		colon := strings.LastIndexByte(addr, ':')
		if slot, err := strconv.Atoi(slotText); err != nil || slot != req.slot || colon < 0 {
			return false
		}
		req.target, req.asking = s.getOrCreateNode(resolveAnnouncedAddr(from.addr, addr[:colon], addr[colon+1:])), code == "ASK"
		<-req.target.probed
		if !req.asking {
			s.refreshRequested.Store(true)
		}
		return true
	default:
		return false
	}
}

// parseOutageError returns an error if the reply text describes the server's state
// rather than the command, and otherwise nil.
func parseOutageError(text string) error {
	switch code, _, _ := strings.Cut(text, " "); code {
	case "BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MISCONF", "NOREPLICAS", "READONLY":
		return store.ErrUnavailable.Errorf("the store is not serving (%s); retry later", code)
	default:
		return nil
	}
}
