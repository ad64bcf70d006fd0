package httpapi_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
)

// collectErrorCodes returns the code of each apierror.New call outside tests.
func collectErrorCodes(t *testing.T) []string {
	codes := map[string]bool{}
	require.NoError(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != ".." && entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "node_modules" || entry.Name() == "testdata") {
			return filepath.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok && isSentinelConstructor(file, call.Fun) {
				literal, ok := call.Args[1].(*ast.BasicLit)
				require.True(t, ok, "%s: the code of apierror.New must be a string literal", path)
				code, err := strconv.Unquote(literal.Value)
				require.NoError(t, err)
				codes[code] = true
			}
		}
		return nil
	}))
	return slices.Sorted(maps.Keys(codes))
}

func isSentinelConstructor(file *ast.File, function ast.Expr) bool {
	packageName := file.Name
	if selector, ok := function.(*ast.SelectorExpr); ok {
		packageName, _ = selector.X.(*ast.Ident)
		function = selector.Sel
	}
	name, ok := function.(*ast.Ident)
	return ok && name.Name == "New" && packageName != nil && packageName.Name == "apierror"
}

func TestSpecListsEveryErrorCode(t *testing.T) {
	spec, err := loadSpec()
	require.NoError(t, err)
	schema := spec.Components.Schemas["Problem"].Value
	assert.Contains(t, schema.Required, "code")
	assert.ElementsMatch(t, collectErrorCodes(t), schema.Properties["code"].Value.Enum)
}

func TestProblemsHaveTheCodeOfTheirCause(t *testing.T) {
	forEachTestRouteServer(t, httpapi.Options{}, func(_ *testing.T, c *client) {
		c.sendGet("/nothing").assertFields(`{"status":404,"code":"route_not_found"}`)
		c.sendRequest(http.MethodPatch, "/healthz", "").assertFields(`{"status":405,"code":"method_not_allowed"}`)
		c.sendPost("/test/decode", "{}").assertFields(`{"status":400,"code":"invalid_request"}`)
		c.sendPost("/test/decode", strings.Repeat(" ", 101)).assertFields(`{"status":413,"code":"body_too_large"}`)
		c.sendGet("/test/panic").assertFields(`{"status":500,"code":"internal_error"}`)
	})
	c := startFastHTTP(t, httpapi.Options{})
	c.sendRawRequest("GET / HTTP/1.1\r\nHost: localhost\r\nCookie: " + strings.Repeat("a", 40_000) + "\r\n\r\n").
		assertFields(`{"status":431,"code":"headers_too_large"}`)
}
