package httpapi_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store/embedded"
)

func newBudgetedOptions(t *testing.T, budgetSize int64) (httpapi.Options, *budget.Budget) {
	data, err := embedded.Open(embedded.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, data.Close()) })
	boards, err := leaderboard.Open(t.Context(), data, leaderboard.Options{})
	require.NoError(t, err)
	t.Cleanup(boards.Close)
	buffers := httpapi.NewBufferBudget(budgetSize)
	metrics := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "up 1\n") })
	return httpapi.Options{Data: data, Leaderboards: boards, Metrics: metrics, BufferBudget: buffers}, buffers
}

// dialAndWrite writes bytes on a new connection.
func (c *client) dialAndWrite(request string) *net.TCPConn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.url, "http://"))
	require.NoError(c.t, err)
	c.t.Cleanup(func() { conn.Close() })
	require.NoError(c.t, conn.SetDeadline(time.Now().Add(20*time.Second)))
	_, err = io.WriteString(conn, request)
	require.NoError(c.t, err)
	return conn.(*net.TCPConn)
}

func readResponse(t *testing.T, source *bufio.Reader) *response {
	result, err := http.ReadResponse(source, nil)
	require.NoError(t, err)
	defer result.Body.Close()
	body, err := io.ReadAll(result.Body)
	require.NoError(t, err)
	return &response{t: t, status: result.StatusCode, header: result.Header, body: string(body)}
}

func (r *response) requireExhausted() {
	r.t.Helper()
	assert.Contains(r.t, r.requireStatus(503).body, "buffer budget is exhausted")
	assert.Equal(r.t, "1", r.header.Get("Retry-After"))
}

const uploadStart = "POST /redis/set/k HTTP/1.1\r\nHost: localhost\r\n"

func TestUnfinishedRequestsHoldBudgetUntilTheClientCloses(t *testing.T) {
	for name, test := range map[string]struct {
		request string
		class   budget.Class
		minSize int64
	}{
		"body":          {uploadStart + "Content-Length: 1048576\r\n\r\nx", budget.LargeRequest, 1 << 20},
		"chunked body":  {uploadStart + "Transfer-Encoding: chunked\r\n\r\n100000\r\nx", budget.LargeRequest, 1 << 20},
		"small body":    {uploadStart + "Content-Length: 10\r\n\r\nx", budget.SmallRequest, 32 << 10},
		"headers":       {uploadStart + "Cookie: x", budget.SmallRequest, 32 << 10},
		"header fields": {uploadStart + strings.Repeat("a:b\r\n", 6000) + "Content-Length: 10\r\n\r\n", budget.LargeRequest, 512 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			options, buffers := newBudgetedOptions(t, 16<<20)
			c := startFastHTTP(t, options)
			conn := c.dialAndWrite(test.request)
			testbed.WaitUntilReserved(t, buffers, test.class, test.minSize)
			require.NoError(t, conn.Close())
			testbed.WaitUntilReleased(t, buffers, test.class, budget.Connection)

			testbed.ExhaustBudget(t, buffers, budget.LargeRequest, budget.SmallRequest)
			readResponse(t, bufio.NewReader(c.dialAndWrite(test.request))).requireExhausted()
		})
	}
}

func TestOnlySmallRequestsAreServedWhileTheBudgetIsExhausted(t *testing.T) {
	forEachTransport(t, func(t *testing.T, start startFunc) {
		options, buffers := newBudgetedOptions(t, 16<<20)
		c := start(t, options)
		value := strings.Repeat("v", 1<<20)
		c.sendPost("/redis/set/large", value).requireStatus(200)
		c.sendPost("/redis", `["SET","`+value+`","v"]`).requireStatus(200)
		c.sendPut("/leaderboards/arena", "{}").requireStatus(201)
		testbed.WaitUntilReleased(t, buffers, budget.LargeRequest, budget.SmallRequest)

		release := testbed.ExhaustBudget(t, buffers, budget.LargeRequest)
		c.sendPost("/redis/set/rejected", value[:300<<10]).requireExhausted()
		c.sendPost("/redis/pipeline", "["+strings.Repeat(`["PING"],`, 5000)+`["PING"]]`).requireExhausted()
		c.sendPost("/leaderboards/arena/import", "player,score\n"+strings.Repeat("a,1\n", 10_000)).requireExhausted()
		for _, path := range []string{"/redis/get/large", "/keys/large", "/keys", "/leaderboards/arena/scores?limit=1000", "/leaderboards/arena/watch"} {
			c.sendGet(path).requireExhausted()
		}
		c.sendPost("/redis/set/medium", value[:50<<10]).requireStatus(200)
		testbed.WaitUntilReleased(t, buffers, budget.SmallRequest)

		releaseSmall := testbed.ExhaustBudget(t, buffers, budget.SmallRequest)
		c.sendGet("/leaderboards/arena/export").requireExhausted()
		c.sendGet("/redis/exists/rejected").requireStatus(200).assertJSON(`{"result":0}`)
		c.sendGet("/leaderboards/arena/scores").requireStatus(200)
		c.sendGet("/metrics").requireStatus(200)

		release()
		releaseSmall()
		assert.Len(t, c.sendGet("/redis/get/large").requireStatus(200).body, len(value)+len(`{"result":""}`+"\n"))
	})
}

func TestARequestThatCanNeverFitGets413(t *testing.T) {
	options, _ := newBudgetedOptions(t, 4<<20)
	c := startFastHTTP(t, options)
	c.sendPut("/keys/k", strings.Repeat(" ", 4<<20)).requireProblem(413, "--max-memory allows 3.5 MiB")
	c.sendPost("/leaderboards/arena/scores/batch", `{"scores":[`+strings.Repeat("{},", 20_000)+"{}]}").requireProblem(413, "--max-memory allows")
	conn := c.dialAndWrite(uploadStart + "Transfer-Encoding: chunked\r\n\r\n200000\r\n")
	readResponse(t, bufio.NewReader(conn)).requireProblem(413, "send Content-Length")
}

func TestASlowReaderHoldsBudgetUntilItCloses(t *testing.T) {
	options, buffers := newBudgetedOptions(t, 48<<20)
	c := startFastHTTP(t, options)
	c.sendPost("/eval", `{"script":"return redis.call('SET','large',string.rep('v',2e7))"}`).requireStatus(200) // More than the socket buffers hold.
	conn := c.dialAndWrite("GET /redis/get/large HTTP/1.1\r\nHost: localhost\r\n\r\n")
	_, err := conn.Read(make([]byte, 1))
	require.NoError(t, err)
	testbed.WaitUntilReserved(t, buffers, budget.LargeRequest, 19_000_000)
	c.sendGet("/redis/get/large").requireExhausted()
	require.NoError(t, conn.Close())
	testbed.WaitUntilReleased(t, buffers, budget.LargeRequest)
}

func TestWatchersAreBoundedAndReleasedWhenTheyClose(t *testing.T) {
	options, buffers := newBudgetedOptions(t, 1<<20)
	c := startFastHTTP(t, options)
	c.sendPut("/leaderboards/arena", "{}").requireStatus(201)
	var watchers []*http.Response
	for len(watchers) == 0 || watchers[len(watchers)-1].StatusCode == http.StatusOK {
		require.Less(t, len(watchers), 20)
		watchers = append(watchers, c.openRequest(http.MethodGet, "/leaderboards/arena/watch", "")) //nolint:bodyclose // They are closed below.
	}
	assert.Greater(t, len(watchers), 1)
	c.sendGet("/leaderboards/arena/watch").requireExhausted()
	c.sendGet("/leaderboards/arena/scores").requireStatus(200)
	for _, watcher := range watchers {
		require.NoError(t, watcher.Body.Close())
	}
	testbed.WaitUntilReleased(t, buffers, budget.Stream) // It fails before the first heartbeat.
}

func TestAHalfClosedConnectionIsClosed(t *testing.T) {
	c := startFastHTTP(t, httpapi.Options{})
	const request = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
	for range 50 {
		conn := c.dialAndWrite(request)
		responses := bufio.NewReader(conn)
		readResponse(t, responses).requireStatus(200)
		_, err := io.WriteString(conn, request)
		require.NoError(t, err)
		require.NoError(t, conn.CloseWrite())
		readResponse(t, responses).requireStatus(200)
		_, err = responses.ReadByte()
		require.ErrorIs(t, err, io.EOF)
	}
}

func TestAStalledUploadReleasesItsBudget(t *testing.T) {
	buffers := httpapi.NewBufferBudget(16 << 20)
	runWithFakeClock(t, httpapi.Options{BufferBudget: buffers}, func(t *testing.T, conn pipeClient) {
		_, err := fmt.Fprint(conn, "POST /test/large HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000\r\n\r\n")
		require.NoError(t, err)
		synctest.Wait()
		assert.Positive(t, buffers.GetUsage()[budget.LargeRequest].UsedBytes)
		time.Sleep(40 * time.Second)
		assert.Zero(t, buffers.GetUsage()[budget.LargeRequest].UsedBytes)
		readResponse(t, conn.responses).requireStatus(408)
	})
}
