package httpapi

import (
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
)

// router matches the undecoded path against chi's routing tree. Decoding first would
// let an escaped slash or dot in a name select another route.
type router struct {
	tree      *chi.Mux
	byPattern map[string][]*route
	// byStaticPath holds the patterns without parameters, which need no tree search.
	byStaticPath map[string][]*route
}

func newRouter() *router {
	return &router{tree: chi.NewRouter(), byPattern: map[string][]*route{}, byStaticPath: map[string][]*route{}}
}

func (r *router) addRoute(rt *route) {
	placeholder := http.NotFoundHandler() // chi requires a handler, but only Find is called.
	if rt.method == anyMethod {
		r.tree.Handle(rt.pattern, placeholder)
	} else {
		r.tree.Method(rt.method, rt.pattern, placeholder)
	}
	r.byPattern[rt.pattern] = append(r.byPattern[rt.pattern], rt)
	if !strings.ContainsAny(rt.pattern, "{*") {
		r.byStaticPath[rt.pattern] = r.byPattern[rt.pattern]
	}
}

// findRoute returns a request's route, or nil, and stores its parameters in match.
func (r *router) findRoute(match *chi.Context, method, path string) *route {
	match.Reset()
	method = normalizeMethod(method)
	if rt := selectByMethod(r.byStaticPath[path], method); rt != nil {
		return rt
	}
	rt := selectByMethod(r.byPattern[r.tree.Find(match, method, path)], method)
	if rt == nil {
		match.Reset()
	}
	return rt
}

func selectByMethod(routes []*route, method string) *route {
	for _, rt := range routes {
		if rt.method == method || rt.method == anyMethod {
			return rt
		}
	}
	return nil
}

// listMethods returns the methods for which path has a route.
func (r *router) listMethods(path string) (methods []string) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if r.findRoute(chi.NewRouteContext(), method, path) != nil {
			methods = append(methods, method)
		}
	}
	return methods
}

// normalizeMethod returns the method under which a request is routed. chi rejects
// unknown methods, but a gateway may forward any, so they all map to one that only
// anyMethod routes match.
func normalizeMethod(method string) string {
	switch method {
	case http.MethodPost, http.MethodGet, http.MethodPut, http.MethodDelete:
		return method
	case http.MethodHead:
		return http.MethodGet
	}
	return http.MethodTrace
}
