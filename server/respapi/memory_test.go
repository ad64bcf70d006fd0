package respapi_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/server/respapi"
)

func (c client) expectError(request, expectedText string) {
	c.t.Helper()
	c.expectResponse(request, "-OOM ")
	line, err := c.in.ReadString('\n')
	require.NoError(c.t, err)
	assert.Contains(c.t, line, expectedText)
}

func TestOnlySmallCommandsAreServedWhileTheBudgetIsExhausted(t *testing.T) {
	buffers := budget.New(16 << 20)
	s := startWithOptions(t, respapi.Options{Budget: buffers})
	c, value := s.dialClient(t), strings.Repeat("v", 1<<20)
	c.expectResponse(encodeCommand("SET", "large", value)+"SET small 1\r\n", "+OK\r\n+OK\r\n")
	testbed.WaitUntilReleased(t, buffers, budget.LargeRequest, budget.SmallRequest)
	release := testbed.ExhaustBudget(t, buffers, budget.LargeRequest, budget.SmallRequest)

	c.expectError("GET large\r\n", "the command ran, but its reply was discarded: the buffer budget is exhausted")
	c.expectResponse(strings.Repeat(encodeCommand("GET", "small"), 3000), strings.Repeat("$1\r\n1\r\n", 3000))

	uploader := s.dialClient(t)
	uploader.expectError(encodeCommand("SET", "rejected", value), "the buffer budget is exhausted")
	uploader.expectClosed()

	transaction := s.dialClient(t)
	transaction.expectResponse("MULTI\r\n"+encodeCommand("SET", "rejected", value[:3000]), "+OK\r\n+QUEUED\r\n")
	transaction.expectError(encodeCommand("SET", "rejected", value[:3000])+"EXEC\r\n", "the buffer budget is exhausted")
	transaction.expectClosed()

	release()
	c.expectResponse("EXISTS rejected\r\nGET large\r\n", ":0\r\n$1048576\r\n"+value+"\r\n")
}

func TestAHalfClosedConnectionIsClosed(t *testing.T) {
	c := startServer(t, nil).dialClient(t)
	c.expectResponse("PING\r\n", "+PONG\r\n")
	c.expectResponse("PING\r\n", "")
	require.NoError(t, c.CloseWrite())
	replies, err := io.ReadAll(c.in)
	require.NoError(t, err)
	assert.Equal(t, "+PONG\r\n", string(replies))
}
