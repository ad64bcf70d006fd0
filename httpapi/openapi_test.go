package httpapi_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/internal/auth"
)

func TestSpecIsValid(t *testing.T) {
	spec, err := loadSpec()
	require.NoError(t, err)
	assert.NoError(t, spec.Validate(t.Context()))
}

// The table and the document agree on routes, scopes and query parameters.
func TestSpecListsEveryRoute(t *testing.T) {
	spec, err := loadSpec()
	require.NoError(t, err)
	unserved := map[*openapi3.Operation]string{}
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			unserved[operation] = method + " " + path
		}
	}
	for _, route := range httpapi.New(httpapi.Options{}).ListRoutes() {
		name := route.Method + " " + route.Pattern
		item := spec.Paths.Value(strings.Replace(route.Pattern, "*", "{rest}", 1))
		if !assert.NotNil(t, item, "openapi.yaml lacks %s", name) {
			continue
		}
		operations := item.Operations()
		if route.Method != "*" {
			operations = map[string]*openapi3.Operation{route.Method: operations[route.Method]}
		}
		for _, operation := range operations {
			if assert.NotNil(t, operation, "openapi.yaml lacks %s", name) {
				delete(unserved, operation)
				assertDescribes(t, operation, item.Parameters, route)
			}
		}
	}
	for _, name := range unserved {
		assert.Fail(t, "no route serves "+name)
	}
}

func assertDescribes(t *testing.T, operation *openapi3.Operation, shared openapi3.Parameters, route httpapi.Route) {
	name := route.Method + " " + route.Pattern
	assert.NotEmpty(t, operation.OperationID, name)
	assert.NotEmpty(t, operation.Summary, name)
	assert.NotEmpty(t, operation.Tags, name)
	if !slices.Contains(auth.Scopes, route.Scope) {
		assert.NotNil(t, operation.Security, "%s takes no bearer token", name)
		return
	}
	assert.EqualValues(t, route.Scope, operation.Extensions["x-scope"], name)
	var query []string
	for _, parameter := range slices.Concat(shared, operation.Parameters) {
		if parameter.Value.In == "query" {
			query = append(query, parameter.Value.Name)
		}
	}
	if !slices.Contains(route.Query, "*") {
		assert.ElementsMatch(t, route.Query, query, name)
	}
}

// Each route rejects a caller with no token, and one with every other scope.
func TestEveryRouteHasAScope(t *testing.T) {
	tokenless := regexp.MustCompile(`^/(healthz|readyz|openapi\.yaml|ui(/.*)?|limit/(gateway|nginx)/.*|)$`)
	var tokens []httpapi.Token
	for _, lacking := range auth.Scopes {
		others := slices.DeleteFunc(slices.Clone(auth.Scopes), func(s auth.Scope) bool {
			return s == lacking || s == auth.Admin || s == auth.Data && lacking == auth.ScriptsRun
		})
		tokens = append(tokens, httpapi.Token{Name: "all-but-" + string(lacking), Scopes: others})
	}
	api := httpapi.New(httpapi.Options{Keyring: newKeyring(t, tokens...)}).WithEveryRoute()
	for _, c := range []*client{serveNetHTTP(t, api), serveFastHTTP(t, api)} {
		for _, route := range api.ListRoutes() {
			if tokenless.MatchString(route.Pattern) {
				continue
			}
			require.Contains(t, auth.Scopes, route.Scope, "%s %s", route.Method, route.Pattern)
			method := strings.Replace(route.Method, "*", http.MethodGet, 1)
			path := regexp.MustCompile(`\{\w+\}|\*`).ReplaceAllString(route.Pattern, "x")
			c.sendRequest(method, path, "").requireProblem(401, "token")
			c.withToken("all-but-"+string(route.Scope)).sendRequest(method, path, "").requireProblem(403, string(route.Scope))
		}
	}
}
