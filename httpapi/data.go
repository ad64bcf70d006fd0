package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/store"
)

const maxDataBody = 16 << 20

func (s *Server) listDataRoutes() []route {
	const get, post, put, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete
	db, hasNoData := []string{"db"}, s.opts.Data == nil
	hasNoScripts := hasNoData || s.opts.Scripts == nil
	return []route{
		{method: post, pattern: "/eval", scope: auth.ScriptsRun, query: db, maxBody: maxDataBody, isDisabled: hasNoData, handle: s.evalScript},

		{method: get, pattern: "/scripts", scope: auth.Admin, isDisabled: hasNoScripts, handle: s.listScripts},
		{method: get, pattern: "/scripts/{name}", scope: auth.Admin, isDisabled: hasNoScripts, handle: s.getScript},
		{method: put, pattern: "/scripts/{name}", scope: auth.Admin, maxBody: maxDataBody, isDisabled: hasNoScripts, handle: s.putScript},
		{method: del, pattern: "/scripts/{name}", scope: auth.Admin, isDisabled: hasNoScripts, handle: s.deleteScript},

		{method: get, pattern: "/keys", scope: auth.Data, query: []string{"db", "match", "type", "cursor", "limit"}, isDisabled: hasNoData, handle: s.listKeys},
		{method: get, pattern: "/keys/{key}", scope: auth.Data, query: []string{"db", "cursor", "limit"}, isDisabled: hasNoData, handle: s.getKey},
		{method: put, pattern: "/keys/{key}", scope: auth.Data, query: db, maxBody: maxDataBody, isDisabled: hasNoData, handle: s.putKey},
		{method: del, pattern: "/keys/{key}", scope: auth.Data, query: db, isDisabled: hasNoData, handle: s.deleteKey},

		{method: post, pattern: "/redis", scope: auth.Data, query: db, maxBody: maxDataBody, isDisabled: hasNoData, handle: s.runBodyCommand},
		{method: post, pattern: "/redis/pipeline", scope: auth.Data, query: db, maxBody: maxDataBody, isDisabled: hasNoData, handle: s.runPipeline},
		{method: post, pattern: "/redis/multi-exec", scope: auth.Data, query: db, maxBody: maxDataBody, isDisabled: hasNoData, handle: s.runTransaction},
		{method: get, pattern: "/redis/*", scope: auth.Data, query: anyQuery, isDisabled: hasNoData, handle: s.runPathCommand},
		{method: post, pattern: "/redis/*", scope: auth.Data, query: anyQuery, maxBody: maxDataBody, isDisabled: hasNoData, handle: s.runPathCommand},
	}
}

// getDatabaseIndex returns the number in ?db=.
func (x *exchange) getDatabaseIndex() (int, error) { return x.getQueryInt("db", 0, "min=0,max=15") }

// authorizeRawAccess returns an error unless the caller may run arbitrary commands and scripts.
func (s *Server) authorizeRawAccess(x *exchange) error {
	if !s.opts.SharedStore {
		return x.caller.RequireScope(auth.Data)
	}
	if !x.caller.HasScope(auth.Admin) {
		return auth.ErrMissingScope.Errorf("with --store, raw commands and scripts can access limits and leaderboards, so they need the admin scope")
	}
	return x.caller.RequireUnrestricted()
}

// authorizeKey rejects the service's own keys on a shared store.
func (s *Server) authorizeKey(key string) error {
	if s.opts.SharedStore && strings.HasPrefix(key, store.Prefix) {
		return errReservedKey.Errorf("with --store, keys that start with %q belong to the service", store.Prefix)
	}
	return nil
}

// runBatch runs a batch on the request's database, with its caller's permissions.
func (s *Server) runBatch(x *exchange, batch store.Batch) (replies []reply.Value, err error) {
	if batch.DB, err = x.getDatabaseIndex(); err != nil {
		return nil, err
	}
	batch.Admin = x.caller.HasScope(auth.Admin) && x.caller.RequireUnrestricted() == nil
	x.freeLargeBody()
	reserver := x.newReplyReserver()
	batch.ReserveReplies = reserver.reserveReplies
	replies, err = s.opts.Data.Do(x.ctx, batch)
	// A pipeline keeps its replies, which tell the client which commands ran.
	if reserver.err != nil && (batch.Atomic || len(batch.Commands) == 1) {
		return nil, fmt.Errorf("the command ran, but its reply was discarded: %w", reserver.err)
	}
	return replies, err
}

// runBatchOrFail is runBatch, but returns the first error reply as an error.
func (s *Server) runBatchOrFail(x *exchange, batch store.Batch) ([]reply.Value, error) {
	replies, err := s.runBatch(x, batch)
	for i := 0; err == nil && i < len(replies); i++ {
		err = replies[i].Err()
	}
	if errorReply, ok := errors.AsType[reply.Error](err); ok {
		return nil, classifyErrorReply(errorReply).Errorf("%w", reply.Error(escapeInvalidUTF8(string(errorReply))))
	}
	return replies, err
}

func newCommandBatch(args ...string) store.Batch { return store.Batch{Commands: [][]string{args}} }

// classifyErrorReply returns the sentinel for the prefix of an error reply.
func classifyErrorReply(errorReply reply.Error) *apierror.Sentinel {
	switch code, _, _ := strings.Cut(string(errorReply), " "); code {
	case "OOM":
		return store.ErrMemoryFull
	case "MISCONF":
		return store.ErrDiskFull
	case "NOPERM":
		return errCommandNotPermitted
	default:
		return errCommandFailed
	}
}
