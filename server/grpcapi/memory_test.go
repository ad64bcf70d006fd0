package grpcapi_test

import (
	"context"
	"strings"
	"testing"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/server/grpcapi"
	"github.com/tollboard/tollboard/store/storetest"
)

func TestUnfinishedCallsAreBoundedAndReleased(t *testing.T) {
	buffers := budget.New(4 << 20)
	e := startServer(t, storetest.OpenEmbedded(t), grpcapi.Options{Budget: buffers})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stream grpc.ClientStream
	for range 200 {
		var err error
		stream, err = e.conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, rls.RateLimitService_ShouldRateLimit_FullMethodName)
		require.NoError(t, err)
	}
	err := stream.RecvMsg(new(rls.RateLimitResponse))
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))
	assert.ErrorContains(t, err, "buffer budget is exhausted")

	cancel()
	testbed.WaitUntilReleased(t, buffers, budget.SmallRequest, budget.LargeRequest)
	assert.Equal(t, "OK: OK 4/5", e.summarizeResponse(newRequest("file=a")))
}

func TestOnlySmallCallsAreServedWhileTheBudgetIsExhausted(t *testing.T) {
	buffers := budget.New(4 << 20)
	e := startServer(t, storetest.OpenEmbedded(t), grpcapi.Options{Budget: buffers})
	largeRequest := newRequest("unknown=" + strings.Repeat("v", 200<<10))
	e.summarizeResponse(largeRequest)
	testbed.WaitUntilReleased(t, buffers, budget.SmallRequest, budget.LargeRequest)

	testbed.ExhaustBudget(t, buffers, budget.LargeRequest, budget.SmallRequest)
	assert.Equal(t, "OK: OK 4/5", e.summarizeResponse(newRequest("file=a")))
	watch, err := grpc_health_v1.NewHealthClient(e.conn).Watch(t.Context(), new(grpc_health_v1.HealthCheckRequest))
	require.NoError(t, err)
	_, err = watch.Recv()
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))

	_, err = e.ShouldRateLimit(t.Context(), largeRequest)
	assert.Contains(t, []codes.Code{codes.ResourceExhausted, codes.Unavailable}, status.Code(err))
}
