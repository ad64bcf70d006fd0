package grpcapi_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	common "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/limits"
	"github.com/tollboard/tollboard/limits/envoy"
	"github.com/tollboard/tollboard/server/grpcapi"
	"github.com/tollboard/tollboard/store/storetest"
)

const ruleFile = "{domain: edge, descriptors: [{key: file, rate_limit: {unit: minute, requests_per_unit: 5}}]}"

// testClient calls the service with the client that Envoy's definitions generate.
type testClient struct {
	rls.RateLimitServiceClient
	t    testing.TB
	conn *grpc.ClientConn
}

func startServer(t testing.TB, s *storetest.Store, options grpcapi.Options) *testClient {
	limiter, err := limits.New(t.Context(), s, limits.Options{})
	require.NoError(t, err)
	t.Cleanup(limiter.Close)
	directory := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(directory, "edge.yaml"), []byte(ruleFile), 0o600))
	rules, err := envoy.LoadRules(directory)
	require.NoError(t, err)
	service := envoy.New(limiter)
	require.NoError(t, service.SetRules(rules))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	serveResult := make(chan error, 1)
	go func() { serveResult <- grpcapi.Serve(t.Context(), listener, service, options) }()
	conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, conn.Close())
		assert.NoError(t, <-serveResult)
	})
	return &testClient{rls.NewRateLimitServiceClient(conn), t, conn}
}

// newRequest builds a request from descriptors of the form "key=value,key=value".
func newRequest(descriptors ...string) *rls.RateLimitRequest {
	r := &rls.RateLimitRequest{Domain: "edge"}
	for _, text := range descriptors {
		d := new(common.RateLimitDescriptor)
		for entry := range strings.SplitSeq(text, ",") {
			key, value, _ := strings.Cut(entry, "=")
			d.Entries = append(d.Entries, &common.RateLimitDescriptor_Entry{Key: key, Value: value})
		}
		r.Descriptors = append(r.Descriptors, d)
	}
	return r
}

// summarizeResponse formats the response as "OK: OK 2/3, …", each with remaining and limit.
func (e *testClient) summarizeResponse(r *rls.RateLimitRequest) string {
	response, err := e.ShouldRateLimit(e.t.Context(), r)
	require.NoError(e.t, err)
	var statuses []string
	for _, s := range response.GetStatuses() {
		statuses = append(statuses, fmt.Sprintf("%s %d/%d", s.GetCode(), s.GetLimitRemaining(), s.GetCurrentLimit().GetRequestsPerUnit()))
	}
	return fmt.Sprintf("%s: %s", response.GetOverallCode(), strings.Join(statuses, ", "))
}

func TestOnlyDecisionsNeedAToken(t *testing.T) {
	keyring := new(auth.Keyring)
	require.NoError(t, keyring.Replace(
		auth.Token{Name: "edge", SHA256: auth.HashSecret("edge"), Scopes: []auth.Scope{auth.Limit}, Policies: []string{"envoy:edge*"}},
		auth.Token{Name: "api", SHA256: auth.HashSecret("api"), Scopes: []auth.Scope{auth.Limit}, Policies: []string{"api"}},
		auth.Token{Name: "game", SHA256: auth.HashSecret("game"), Scopes: []auth.Scope{auth.ScoresRead}},
	))
	e := startServer(t, storetest.OpenEmbedded(t), grpcapi.Options{Keyring: keyring})
	for token, expected := range map[string]codes.Code{
		"edge": codes.OK, "": codes.Unauthenticated, "wrong": codes.Unauthenticated, "api": codes.PermissionDenied, "game": codes.PermissionDenied,
	} {
		_, err := e.ShouldRateLimit(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token), newRequest("file=a"))
		assert.Equal(t, expected, status.Code(err), token)
	}

	health, err := grpc_health_v1.NewHealthClient(e.conn).Check(t.Context(), new(grpc_health_v1.HealthCheckRequest))
	require.NoError(t, err)
	assert.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, health.GetStatus())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stream, err := grpc_reflection_v1.NewServerReflectionClient(e.conn).ServerReflectionInfo(ctx)
	require.NoError(t, err)
	require.NoError(t, stream.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: new(grpc_reflection_v1.ServerReflectionRequest_ListServices)}))
	listing, err := stream.Recv()
	require.NoError(t, err)
	assert.Contains(t, listing.String(), "envoy.service.ratelimit.v3.RateLimitService")
}

func BenchmarkGRPC(b *testing.B) {
	e := startServer(b, storetest.OpenEmbedded(b), grpcapi.Options{})
	b.SetParallelism(32)
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		for r := newRequest("file=a"); pb.Next(); {
			if _, err := e.ShouldRateLimit(b.Context(), r); err != nil {
				b.Error(err)
			}
		}
	})
}

func TestInvalidRequestsGetInvalidArgument(t *testing.T) {
	e := startServer(t, storetest.OpenEmbedded(t), grpcapi.Options{})
	_, err := e.ShouldRateLimit(t.Context(), newRequest())
	assert.Equal(t, codes.InvalidArgument, status.Code(err))
}
