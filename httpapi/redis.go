package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/store"
)

// These routes implement Upstash's REST protocol, in which a failure is
// {"error":"…"} and not a problem.

func (s *Server) runBodyCommand(x *exchange) error {
	var arguments []binaryString
	if err := x.decodeBody(&arguments); err != nil {
		return sendUpstashError(x, err)
	}
	return s.runSingleCommand(x, newCommandBatch(appendArguments(nil, arguments)...))
}

// runPathCommand builds a command from the path's segments, then the body if there
// is one, then the query's names and values.
func (s *Server) runPathCommand(x *exchange) error {
	path := strings.TrimSuffix(x.getPathParam("*"), "/")
	isReadOnly := x.method != http.MethodPost
	if path == "" && !isReadOnly {
		return s.runBodyCommand(x)
	}
	var args []string
	for segment := range strings.SplitSeq(path, "/") {
		arg, err := url.PathUnescape(segment)
		if err != nil {
			return sendUpstashError(x, apierror.ErrInvalidRequest.Errorf("path: %w", err))
		}
		args = append(args, arg)
	}
	if len(x.body) > 0 && !isReadOnly {
		if err := x.memory.Grow(len(x.body)); err != nil {
			return sendUpstashError(x, err)
		}
		args = append(args, string(x.body))
	}
	for pair := range strings.SplitSeq(strings.Clone(x.rawQuery), "&") {
		name, value, hasValue := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(name)
		value, valueErr := url.QueryUnescape(value)
		switch err := cmp.Or(nameErr, valueErr); {
		case err != nil:
			return sendUpstashError(x, apierror.ErrInvalidRequest.Errorf("query: %w", err))
		case name == "" || name == "db":
		case name == "_token":
			return sendUpstashError(x, apierror.ErrInvalidRequest.Errorf("_token: send the token as Authorization: Bearer, because URLs are logged"))
		case hasValue:
			args = append(args, name, value)
		default:
			args = append(args, name)
		}
	}
	return s.runSingleCommand(x, store.Batch{Commands: [][]string{args}, ReadOnly: isReadOnly})
}

func (s *Server) runSingleCommand(x *exchange, batch store.Batch) error {
	replies, err := s.runRawBatch(x, batch)
	if err == nil {
		err = replies[0].Err()
	}
	if err != nil {
		return sendUpstashError(x, err)
	}
	return x.sendJSON(http.StatusOK, appendCommandResult(x.getBuffer(), replies[0], isBase64Requested(x)))
}

func (s *Server) runPipeline(x *exchange) error { return s.runCommandList(x, store.Batch{}) }

func (s *Server) runTransaction(x *exchange) error {
	return s.runCommandList(x, store.Batch{Atomic: true})
}

func (s *Server) runCommandList(x *exchange, batch store.Batch) error {
	var commands [][]binaryString
	if err := x.decodeBody(&commands); err != nil {
		return sendUpstashError(x, err)
	}
	for _, arguments := range commands {
		batch.Commands = append(batch.Commands, appendArguments(nil, arguments))
	}
	replies, err := s.runRawBatch(x, batch)
	if err != nil {
		return sendUpstashError(x, err)
	}
	body, isBase64 := append(x.getBuffer(), '['), isBase64Requested(x)
	for i, commandReply := range replies {
		if i > 0 {
			body = append(body, ',')
		}
		body = appendCommandResult(body, commandReply, isBase64)
	}
	return x.sendJSON(http.StatusOK, append(body, ']'))
}

func (s *Server) runRawBatch(x *exchange, batch store.Batch) ([]reply.Value, error) {
	if err := s.authorizeRawAccess(x); err != nil {
		return nil, err
	}
	for _, args := range batch.Commands {
		if len(args) == 0 || args[0] == "" {
			return nil, apierror.ErrInvalidRequest.Errorf(`a command is empty: send its name and arguments, as in ["GET","key"]`)
		}
	}
	return s.runBatch(x, batch)
}

func isBase64Requested(x *exchange) bool {
	return strings.EqualFold(x.GetHeader("Upstash-Encoding"), "base64")
}

// appendCommandResult appends {"result":…} or {"error":"…"}.
func appendCommandResult(dst []byte, v reply.Value, isBase64 bool) []byte {
	if v.Kind == reply.KindError {
		return appendValue(dst, v, nil)
	}
	appendText := appendBinaryString
	if isBase64 && (v.Kind != reply.KindStatus || v.Text != "OK") {
		appendText = appendBase64
	}
	return append(appendValue(append(dst, `{"result":`...), v, appendText), '}')
}

func sendUpstashError(x *exchange, err error) error {
	if errorReply, ok := errors.AsType[reply.Error](err); ok {
		err = classifyErrorReply(errorReply).Errorf("%w", err)
	}
	if isUnexpected(err) {
		return err
	}
	status := setErrorHeaders(x, err)
	return x.sendJSON(status, appendCommandResult(x.getBuffer(), reply.Value{Kind: reply.KindError, Text: err.Error()}, false))
}
