package httpapi

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
)

type evalRequest struct {
	Script *string        `json:"script"`
	SHA    *string        `json:"sha"`
	Name   *string        `json:"name"`
	Keys   []binaryString `json:"keys"`
	Args   []binaryString `json:"args"`
}

func (s *Server) evalScript(x *exchange) error {
	var request evalRequest
	if err := x.decodeBody(&request); err != nil {
		return err
	}
	command, script, err := s.resolveScript(x, &request)
	if err != nil {
		return err
	}
	args := make([]string, 0, 3+len(request.Keys)+len(request.Args))
	args = append(args, command, script, strconv.Itoa(len(request.Keys)))
	replies, err := s.runBatchOrFail(x, newCommandBatch(appendArguments(appendArguments(args, request.Keys), request.Args)...))
	if errorReply, _ := errors.AsType[reply.Error](err); request.SHA != nil && strings.HasPrefix(string(errorReply), "NOSCRIPT ") {
		return errScriptNotFound.Errorf("sha: NOSCRIPT the store has no such script in its cache: send the script, or store it under /scripts")
	}
	if err != nil {
		return err
	}
	return x.sendJSON(http.StatusOK, appendCommandResult(x.getBuffer(), replies[0], false))
}

// resolveScript returns the first two arguments of the request's command, if the
// caller may run it.
func (s *Server) resolveScript(x *exchange, r *evalRequest) (command, script string, err error) {
	switch hasScript, hasSHA, hasName := r.Script != nil, r.SHA != nil, r.Name != nil; {
	case hasScript && !hasSHA && !hasName:
		return "EVAL", *r.Script, s.authorizeRawAccess(x)
	case hasSHA && !hasScript && !hasName:
		return "EVALSHA", *r.SHA, s.authorizeRawAccess(x)
	case hasName && !hasScript && !hasSHA:
		for _, key := range r.Keys {
			if err := s.authorizeKey(string(key)); err != nil {
				return "", "", err
			}
		}
		// The source is sent each time, so a restart or SCRIPT FLUSH has no effect.
		named, err := s.findScript(x, *r.Name)
		return "EVAL", named.Script, err
	default:
		return "", "", apierror.ErrInvalidRequest.Errorf("exactly one of script, sha and name is required")
	}
}
