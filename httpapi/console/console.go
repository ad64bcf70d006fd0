// Package console embeds the web console that the HTTP API serves at /ui, with the
// content types and security headers of its files.
package console

import (
	"embed"
	"path"
	"sync"

	"github.com/goccy/go-yaml"

	"github.com/tollboard/tollboard"
	"github.com/tollboard/tollboard/internal/apierror"
)

// IndexFile is the name of the console's page.
const IndexFile = "index.html"

// contentSecurityPolicy forbids other origins, inline scripts and the conversion of
// strings to markup.
const contentSecurityPolicy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// ErrFileNotFound is returned for a name that is not a file of the console.
var ErrFileNotFound = apierror.New(apierror.NotFound, "console_file_not_found", "the console has no such file")

//go:embed *.html *.css *.js *.svg
var files embed.FS

// contentTypes replaces the host's MIME table, which can be wrong for JavaScript.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

var getOpenAPIJSON = sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(tollboard.OpenAPI) })

// File is one response body. Content must not be modified.
type File struct {
	ContentType string
	Content     []byte
}

// ReadFile returns a file of the console, or [ErrFileNotFound]. "openapi.json" is
// openapi.yaml converted to JSON.
func ReadFile(name string) (File, error) {
	if name == "openapi.json" {
		content, err := getOpenAPIJSON()
		return File{"application/json", content}, err
	}
	content, err := files.ReadFile(name)
	if err != nil {
		return File{}, ErrFileNotFound
	}
	return File{contentTypes[path.Ext(name)], content}, nil
}

// SetHeaders calls setHeader for each response header that a file must have.
func SetHeaders(setHeader func(name, value string)) {
	setHeader("Content-Security-Policy", contentSecurityPolicy)
	setHeader("Cache-Control", "no-cache")
}
