package httpapi

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/tollboard/tollboard/internal/validation"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/catalog"
)

// NamedScript is a user's script, in its stored form.
type NamedScript struct {
	Name   string `json:"name" validate:"max_bytes=512"`
	SHA    string `json:"sha"`
	Script string `json:"script,omitzero" validate:"required"`
}

// OpenScripts reads the named scripts in a store, for [Options]. Close
// the table when the server has stopped.
func OpenScripts(ctx context.Context, s store.Store, logger *slog.Logger) (*catalog.Table[NamedScript], error) {
	return catalog.Open(ctx, s, "scripts", catalog.Options[NamedScript]{Logger: logger})
}

func (s *Server) findScript(x *exchange, name string) (NamedScript, error) {
	if s.opts.Scripts == nil {
		return NamedScript{}, newScriptNotFoundError(name)
	}
	script, ok := s.opts.Scripts.Get(name)
	if !ok {
		// Another node may have stored it since the last refresh.
		if err := s.opts.Scripts.Refresh(x.ctx); err != nil {
			return script, err
		}
		if script, ok = s.opts.Scripts.Get(name); !ok {
			return script, newScriptNotFoundError(name)
		}
	}
	return script, nil
}

func newScriptNotFoundError(name string) error {
	return errScriptNotFound.Errorf("name: no script is named %.100q; store one with PUT /scripts/{name}", name)
}

func (s *Server) listScripts(x *exchange) error {
	var page struct {
		Scripts []NamedScript `json:"scripts"`
	}
	for entry := range s.opts.Scripts.List("", "") {
		page.Scripts = append(page.Scripts, NamedScript{Name: entry.Name, SHA: entry.Value.SHA})
	}
	return x.sendValue(http.StatusOK, page)
}

func (s *Server) getScript(x *exchange) error {
	script, err := s.findScript(x, x.getPathParam("name"))
	if err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, script)
}

func (s *Server) putScript(x *exchange) error {
	if err := x.caller.RequireUnrestricted(); err != nil {
		return err
	}
	// The body may be the response of GET, whose name and sha are ignored.
	var script NamedScript
	if err := x.decodeBody(&script); err != nil {
		return err
	}
	script.Name = x.getPathParam("name")
	if err := validation.ValidateStruct(&script); err != nil {
		return err
	}
	// Loading compiles it, so a script with a syntax error is never stored.
	loaded, err := s.runBatchOrFail(x, newCommandBatch("SCRIPT", "LOAD", script.Script))
	if err != nil {
		return err
	}
	script.SHA = loaded[0].Text
	if err := s.opts.Scripts.Put(x.ctx, script.Name, script, 0); err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, script)
}

func (s *Server) deleteScript(x *exchange) error {
	if err := x.caller.RequireUnrestricted(); err != nil {
		return err
	}
	existed, err := s.opts.Scripts.Delete(x.ctx, x.getPathParam("name"))
	if err == nil && !existed {
		err = newScriptNotFoundError(x.getPathParam("name"))
	}
	return x.sendNoContent(err)
}
