// Package tollboard embeds the OpenAPI document of the HTTP API. To run the
// service in a Go program, see package server.
package tollboard

import _ "embed"

// OpenAPI is the content of openapi.yaml. Callers must not modify it.
//
//go:embed openapi.yaml
var OpenAPI []byte
