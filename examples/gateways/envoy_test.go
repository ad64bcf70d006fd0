package gateways_test

import (
	"os"
	"testing"

	bootstrap "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ratelimit/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tollboard/tollboard/limits/envoy"
)

// Envoy itself is not run. Its configs are checked against its own definitions.
func TestEnvoyConfigsAreValid(t *testing.T) {
	for _, file := range []string{"envoy/ext-authz.yaml", "envoy/ratelimit.yaml"} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		text, err = yaml.YAMLToJSON(text)
		require.NoError(t, err)
		var config bootstrap.Bootstrap
		require.NoError(t, protojson.Unmarshal(text, &config), file)

		// A message's own validation does not look inside typed_config.
		assert.NoError(t, protorange.Range(config.ProtoReflect(), func(path protopath.Values) error {
			if message, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
				if checked, ok := message.Interface().(interface{ Validate() error }); ok {
					return checked.Validate()
				}
			}
			return nil
		}), file)
	}
	_, err := envoy.LoadRules("envoy/rules")
	assert.NoError(t, err)
}
