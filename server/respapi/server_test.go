package respapi_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/server/respapi"
)

type server struct {
	addr string
	stop func()
}

func startServer(t *testing.T, keyring *auth.Keyring) server {
	t.Helper()
	return startWithOptions(t, respapi.Options{Keyring: keyring})
}

func startWithOptions(t *testing.T, options respapi.Options) server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done, e := make(chan struct{}), engine.New(time.Now)
	e.Keyspace().SetMaxMemory(64 << 20)
	options.Engine = e
	go func() {
		defer close(done)
		assert.NoError(t, respapi.Serve(ctx, listener, options))
	}()
	s := server{listener.Addr().String(), func() { cancel(); <-done }}
	t.Cleanup(s.stop)
	return s
}

type client struct {
	t *testing.T
	*net.TCPConn
	in *bufio.Reader
}

func (s server) dialClient(t *testing.T) client {
	t.Helper()
	conn, err := net.Dial("tcp", s.addr)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	return client{t, conn.(*net.TCPConn), bufio.NewReader(conn)}
}

// expectResponse sends the request and expects exactly these bytes next.
func (c client) expectResponse(request, expected string) {
	c.t.Helper()
	_, err := io.WriteString(c, request)
	require.NoError(c.t, err)
	actual := make([]byte, len(expected))
	_, err = io.ReadFull(c.in, actual)
	require.NoError(c.t, err, "got %.200q", actual)
	require.True(c.t, expected == string(actual), "expected %.200q, got %.200q", expected, actual) //nolint:testifylint // A diff of megabytes is no help.
}

func (c client) expectClosed() {
	c.t.Helper()
	_, err := c.in.ReadByte()
	require.Error(c.t, err)
}

// waitUntilBlocked returns once n clients wait in a blocking command.
func (c client) waitUntilBlocked(n int) {
	c.t.Helper()
	require.Eventually(c.t, func() bool {
		fmt.Fprint(c, "INFO clients\r\n")
		var length int
		_, _ = fmt.Fscanf(c.in, "$%d\n", &length)
		info := make([]byte, length+2)
		_, _ = io.ReadFull(c.in, info)
		return strings.Contains(string(info), fmt.Sprintf("blocked_clients:%d\r", n))
	}, time.Minute, time.Millisecond)
}

func encodeCommand(args ...string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "*%d\r\n", len(args))
	for _, arg := range args {
		fmt.Fprintf(&b, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return b.String()
}

func TestBothProtocolsAndInlineCommands(t *testing.T) {
	c := startServer(t, nil).dialClient(t)
	c.expectResponse(encodeCommand("SET", "k", "a\r\n\x00")+"\r\n*0\r\n"+encodeCommand("get", "k"), "+OK\r\n$4\r\na\r\n\x00\r\n")
	c.expectResponse(`ECHO "a\x41\n b"`+"\n"+`echo x'\'\n'`+"\r\n", "$5\r\naA\n b\r\n$4\r\nx'\\n\r\n")
	c.expectResponse("GET none\r\n", "$-1\r\n")
	c.expectResponse(encodeCommand("no\r\n+such"), "-ERR unknown command 'no  +such', with args beginning with: \r\n")
	c.expectResponse("HELLO 3\r\n", "%7\r\n")
	_, err := c.in.ReadString('*')
	require.NoError(t, err)
	c.expectResponse("GET none\r\nRESET\r\nGET none\r\nQUIT\r\nPING\r\n", "0\r\n_\r\n+RESET\r\n$-1\r\n+OK\r\n")
	c.expectClosed()
}

func TestProtocolErrorsCloseTheConnection(t *testing.T) {
	s := startServer(t, nil)
	for request, expected := range map[string]string{
		"*x\r\n":                      "invalid multibulk length",
		"*3000000000\r\n":             "invalid multibulk length",
		"*1\r\n:1\r\n":                "expected '$', got ':'",
		"*1\r\n$-1\r\n":               "invalid bulk length",
		"*1\r\n$536870913\r\n":        "invalid bulk length",
		"GET \"a\r\n":                 "unbalanced quotes in request",
		"GET 'a'b\r\n":                "unbalanced quotes in request",
		strings.Repeat("a", 64<<10+1): "too big inline request",
	} {
		c := s.dialClient(t)
		c.expectResponse("PING\r\n"+request, "+PONG\r\n-ERR Protocol error: "+expected+"\r\n")
		c.expectClosed()
	}
}

func TestAnHTTPRequestRunsNothing(t *testing.T) {
	s := startServer(t, nil)
	for _, method := range []string{"GET", "POST", "PUT", "SET"} {
		c := s.dialClient(t)
		c.expectResponse(method+" / HTTP/1.1\r\nHost: x\r\n\r\nSET k v\r\n", "-ERR Protocol error: this port serves the Redis protocol, not HTTP\r\n")
		c.expectClosed()
	}
	s.dialClient(t).expectResponse("DBSIZE\r\n", ":0\r\n")
}

func TestClientMaySendEntirePipelineBeforeReading(t *testing.T) {
	const n = 3000
	value := strings.Repeat("v", 10_000)
	startServer(t, nil).dialClient(t).expectResponse(strings.Repeat(encodeCommand("ECHO", value), n), strings.Repeat("$10000\r\n"+value+"\r\n", n))
}

func TestClientThatNeverReadsIsDisconnected(t *testing.T) {
	s := startServer(t, nil)
	c, request := s.dialClient(t), []byte(encodeCommand("ECHO", strings.Repeat("v", 1<<20)))
	var err error
	for sent := 0; err == nil; sent++ {
		require.Less(t, sent, 400)
		_, err = c.Write(request)
	}
	s.dialClient(t).expectResponse("PING\r\n", "+PONG\r\n")
}

func TestAReplyThatIsTooLargeBecomesAnError(t *testing.T) {
	startServer(t, nil).dialClient(t).expectResponse("SETRANGE k 999999 x\r\nMGET"+strings.Repeat(" k", 10_000)+"\r\nPING\r\n",
		":1000000\r\n-"+string(reply.ErrTooLarge)+"\r\n+PONG\r\n")
}

func TestBlockedClientsAreServedInOrderSkippingDisconnected(t *testing.T) {
	s := startServer(t, nil)
	pusher, disconnected, first, second := s.dialClient(t), s.dialClient(t), s.dialClient(t), s.dialClient(t)
	for i, c := range []client{disconnected, first, second} {
		c.expectResponse("PING\r\nBLPOP jobs 0\r\nPING\r\n", "+PONG\r\n")
		pusher.waitUntilBlocked(i + 1)
	}
	require.NoError(t, disconnected.Close())
	pusher.waitUntilBlocked(2)
	pusher.expectResponse("RPUSH jobs a b c\r\nLRANGE jobs 0 -1\r\n", ":3\r\n"+encodeCommand("c"))
	first.expectResponse("", encodeCommand("jobs", "a")+"+PONG\r\n")
	second.expectResponse("", encodeCommand("jobs", "b")+"+PONG\r\n")
	second.expectResponse("BLPOP none 0.001\r\n", "*-1\r\n")

	first.expectResponse("BLPOP none 0\r\n", "")
	pusher.waitUntilBlocked(1)
	s.stop()
	first.expectResponse("", "*-1\r\n")
	first.expectClosed()
}

func TestTokens(t *testing.T) {
	var keyring auth.Keyring
	data := auth.Token{Name: "app", SHA256: auth.HashSecret("app"), Scopes: []auth.Scope{auth.Data}}
	limit := auth.Token{Name: "edge", SHA256: auth.HashSecret("edge"), Scopes: []auth.Scope{auth.Limit}}
	require.NoError(t, keyring.Replace(auth.NewRootToken("root"), data, limit))
	s := startServer(t, &keyring)

	const noAuth, wrongPass = "-NOAUTH Authentication required.\r\n", "-WRONGPASS invalid username-password pair or user is disabled.\r\n"
	c := s.dialClient(t)
	c.expectResponse("GET k\r\nAUTH guess\r\nAUTH edge\r\n", noAuth+wrongPass+wrongPass)
	c.expectResponse("AUTH app\r\nSET k v\r\nFLUSHALL\r\n", "+OK\r\n+OK\r\n-NOPERM User default has no permissions to run the 'flushall' command\r\n")
	require.NoError(t, keyring.Replace(auth.NewRootToken("root")))
	c.expectResponse("GET k\r\n", noAuth)
	c.expectResponse("AUTH default root\r\nFLUSHALL\r\nRESET\r\nGET k\r\n", "+OK\r\n+OK\r\n+RESET\r\n"+noAuth)
	c.expectResponse("*2\r\n$4\r\nAUTH\r\n$20000\r\n", "-ERR Protocol error: unauthenticated bulk length\r\n")
	s.dialClient(t).expectResponse("*11\r\n", "-ERR Protocol error: unauthenticated multibulk length\r\n")
}

func TestWritesInOnePipelineEachServeWaitersInTurn(t *testing.T) {
	s := startServer(t, nil)
	waiter, pusher := s.dialClient(t), s.dialClient(t)
	waiter.expectResponse("BLPOP jobs 0\r\n", "")
	pusher.waitUntilBlocked(1)
	const push = "*3\r\n$5\r\nRPUSH\r\n$4\r\njobs\r\n$1\r\nx\r\n"
	pusher.expectResponse(strings.Repeat(push, 4), ":1\r\n:1\r\n:2\r\n:3\r\n")
	waiter.expectResponse("", "*2\r\n$4\r\njobs\r\n$1\r\nx\r\n")
}

func TestRetainedArgumentsSurviveLaterReads(t *testing.T) {
	s := startServer(t, nil)
	c, other := s.dialClient(t), s.dialClient(t)
	for _, step := range [][2]string{
		{"SET first aaaaaaaa", "+OK"}, {"WATCH first", "+OK"}, {"SET other bbbbbbbb", "+OK"}, {"MULTI", "+OK"},
		{"GET first", "+QUEUED"}, {"GET other", "+QUEUED"}, {"EXEC", "*2\r\n$8\r\naaaaaaaa\r\n$8\r\nbbbbbbbb"},
		{"WATCH first", "+OK"}, {"EXISTS absent", ":0"}, {"EXISTS absent", ":0"},
	} {
		c.expectResponse(step[0]+"\r\n", step[1]+"\r\n")
	}
	other.expectResponse("DEL first\r\n", ":1\r\n")
	c.expectResponse("MULTI\r\nEXEC\r\n", "+OK\r\n*-1\r\n")
}

func TestMultiIsRolledBackWhenOutOfMemory(t *testing.T) {
	c := startServer(t, nil).dialClient(t)
	c.expectResponse("SET k 1\r\nMULTI\r\nINCR k\r\nSELECT 1\r\nSETRANGE large 500000000 x\r\nEXEC\r\nGET k\r\n",
		"+OK\r\n+OK\r\n+QUEUED\r\n+QUEUED\r\n+QUEUED\r\n"+
			"-EXECABORT Transaction discarded because of: OOM command not allowed when used memory > 'maxmemory'.\r\n$1\r\n1\r\n")
}
