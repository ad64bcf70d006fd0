package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/tollboard/tollboard/internal/auth"
)

// Route is the part of a route that tests can inspect.
type Route struct {
	Method, Pattern string
	Scope           auth.Scope
	Query           []string
}

// ListRoutes returns the route table.
func (s *Server) ListRoutes() (routes []Route) {
	for _, rt := range s.listRoutes() {
		routes = append(routes, Route{rt.method, rt.pattern, rt.scope, rt.query})
	}
	return routes
}

// WithEveryRoute adds the routes of nil components, whose handlers must not be reached.
func (s *Server) WithEveryRoute() *Server {
	for _, rt := range s.listRoutes() {
		if rt.isDisabled {
			s.registerRoute(&rt)
		}
	}
	return s
}

// WithTestRoutes adds routes that expose the shared request handling, or fail
// on demand. The event stream closes streamEnded as it returns.
func (s *Server) WithTestRoutes(streamEnded chan<- struct{}) *Server {
	echo := func(x *exchange) error {
		return x.sendValue(http.StatusOK, map[string]string{
			"method": x.method, "board": x.getPathParam("board"), "rest": x.getPathParam("*"), "q": x.getQueryParam("q"),
			"list": strings.Join(x.GetHeaderValues("X-List"), ","), "peer": x.GetPeerAddress().String(),
		})
	}
	decode := func(x *exchange) error {
		var body struct {
			Name  string `json:"name" validate:"required"`
			Items []struct {
				Size int `json:"size" validate:"max=9"`
			} `json:"items" validate:"max=2,dive"`
		}
		if err := x.decodeAndValidateBody(&body); err != nil {
			return err
		}
		return x.sendValue(http.StatusOK, body)
	}
	sendDownload := func(x *exchange) error {
		size, err := x.getQueryInt("size", 0, "min=0")
		if err != nil {
			return err
		}
		fail, err := x.getQueryBool("fail")
		if err != nil {
			return err
		}
		return x.sendStream("text/plain", func(w io.Writer) error {
			for range size >> 10 {
				if _, err := io.WriteString(w, strings.Repeat("x", 1<<10)); err != nil {
					return err
				}
			}
			if fail {
				return errors.New("secret cause")
			}
			return nil
		})
	}
	events := func(x *exchange) error {
		defer close(streamEnded)
		return s.sendEvents(x, func(ctx context.Context, send func(string, []byte) error) error {
			err := send("hello", []byte("{}"))
			<-ctx.Done()
			return err
		})
	}
	for _, rt := range []route{
		{method: http.MethodGet, pattern: "/echo/{board}", scope: auth.ScoresRead, query: []string{"q"}, handle: echo},
		{method: anyMethod, pattern: "/any/*", scope: gatewayScope, handle: echo},
		{method: http.MethodPost, pattern: "/decode", scope: auth.Limit, maxBody: 100, handle: decode},
		{method: http.MethodPost, pattern: "/large", scope: auth.Limit, maxBody: 1 << 20, handle: echo},
		{method: http.MethodGet, pattern: "/panic", scope: publicScope, handle: func(*exchange) error { panic("secret cause") }},
	} {
		rt.pattern = "/test" + rt.pattern
		s.registerRoute(&rt)
	}
	s.registerRoute(&route{method: http.MethodGet, pattern: "/download", scope: auth.Data, query: []string{"size", "fail"}, handle: sendDownload})
	s.registerRoute(&route{method: http.MethodGet, pattern: "/events/{board}", scope: auth.ScoresRead, handle: events})
	return s
}
