package valkey

import (
	"context"
	"crypto/tls"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	valkeygo "github.com/valkey-io/valkey-go"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/socket"
)

// clientInfo identifies the connections in CLIENT LIST. It replaces a client
// name, because valkey-go ignores a failed CLIENT SETINFO but not a failed
// CLIENT SETNAME, and some managed services disable CLIENT.
var clientInfo = []string{"valkey-go(tollboard)", valkeygo.LibVer}

// conn is one connection to one server, dialled when first used and again
// after it breaks. Concurrent callers' commands are pipelined. It never sends a
// command a second time.
type conn struct {
	options valkeygo.ClientOption
	once    sync.Once
	client  valkeygo.Client
	socket  atomic.Pointer[net.Conn]
}

// newConn returns a connection that fails its pending commands if the server sends
// nothing for timeout, so calls need no timers of their own.
func (s *settings) newConn(addr string, credentials login, db int, timeout time.Duration) *conn {
	c := new(conn)
	c.options = valkeygo.ClientOption{
		DialCtxFn:           c.dialServer,
		InitAddress:         []string{addr},
		Username:            credentials.username,
		Password:            credentials.password,
		SelectDB:            db,
		TLSConfig:           s.getTLSConfig(addr),
		ClientSetInfo:       clientInfo,
		Dialer:              net.Dialer{Timeout: s.timeout, KeepAlive: max(timeout/4, time.Second)},
		ConnWriteTimeout:    timeout,
		ForceSingleClient:   true,
		PipelineMultiplex:   -1,
		BlockingPipeline:    -1,
		AlwaysPipelining:    true,
		AlwaysRESP2:         true,
		DisableCache:        true,
		DisableRetry:        true,
		ReadBufferEachConn:  64 << 10,
		WriteBufferEachConn: 64 << 10,
	}
	return c
}

func (c *conn) dialServer(ctx context.Context, addr string, dialer *net.Dialer, config *tls.Config) (net.Conn, error) {
	tcp, err := dialer.DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	c.socket.Store(&tcp)
	if config != nil {
		return yieldingConn{tls.Client(socket.Direct(tcp), config)}, nil
	}
	return yieldingConn{socket.Direct(tcp)}, nil
}

// yieldingConn yields after each write, so that runnable callers can queue their
// commands before the next one. Otherwise the scheduler runs the writer after the
// first, and each command costs both sides a system call.
type yieldingConn struct{ net.Conn }

func (y yieldingConn) Write(b []byte) (int, error) {
	defer runtime.Gosched()
	return y.Conn.Write(b)
}

// closeSocket fails the pending commands immediately. The next command dials again.
func (c *conn) closeSocket() {
	if tcp := c.socket.Load(); tcp != nil {
		_ = (*tcp).Close()
	}
}

// getClient returns the client, or nil if the connection was closed unused.
func (c *conn) getClient() valkeygo.Client {
	c.once.Do(func() {
		// A failed dial still gives a client, whose next command dials again
		// and reports the cause.
		c.client, _ = valkeygo.NewClient(c.options)
	})
	return c.client
}

func (c *conn) closeClient() {
	c.once.Do(func() {})
	if c.client != nil {
		c.client.Close()
	}
}

// command holds a command's arguments in up to three slices, so that a script's keys
// and arguments need not be concatenated.
type command struct{ head, keys, args []string }

func newCommand(all ...string) command { return command{head: all} }

// sendCommands pipelines the commands and appends their replies to dst. If the
// connection fails, fewer replies are returned, and any of the remaining commands may
// have run.
func (c *conn) sendCommands(ctx context.Context, dst []reply.Value, commands ...command) ([]reply.Value, error) {
	client := c.getClient()
	if client == nil {
		return dst, valkeygo.ErrClosing
	}
	build := func(c command) valkeygo.Completed {
		return client.B().Arbitrary(c.head...).Args(c.keys...).Args(c.args...).Build()
	}
	if len(commands) == 1 {
		return appendReplies(dst, client.Do(ctx, build(commands[0])))
	}
	built := make([]valkeygo.Completed, len(commands))
	for i, command := range commands {
		built[i] = build(command)
	}
	return appendReplies(dst, client.DoMulti(ctx, built...)...)
}

// runCommand sends one command, and returns an error reply as an error.
func (c *conn) runCommand(ctx context.Context, command ...string) (reply.Value, error) {
	replies, err := c.sendCommands(ctx, nil, newCommand(command...))
	if err != nil {
		return reply.Value{}, err
	}
	return replies[0], replies[0].Err()
}

func appendReplies(dst []reply.Value, results ...valkeygo.ValkeyResult) ([]reply.Value, error) {
	for _, result := range results {
		if err := result.NonValkeyError(); err != nil {
			return dst, err
		}
		message, _ := result.ToMessage()
		dst = append(dst, convertMessage(&message))
	}
	return dst, nil
}

func convertMessage(m *valkeygo.ValkeyMessage) reply.Value {
	switch {
	case m.IsInt64():
		n, _ := m.ToInt64()
		return reply.Value{Kind: reply.KindInt, Int: n}
	case m.IsArray():
		messages, _ := m.ToArray()
		items := make([]reply.Value, len(messages))
		for i := range messages {
			items[i] = convertMessage(&messages[i])
		}
		return reply.Value{Kind: reply.KindArray, Items: items}
	case m.IsNil():
		return reply.Value{}
	}
	text, err := m.ToString()
	switch {
	case err != nil:
		return reply.Value{Kind: reply.KindError, Text: text}
	case isStatus(m, text):
		return reply.Value{Kind: reply.KindStatus, Text: text}
	default:
		return reply.Value{Kind: reply.KindBulk, Text: text}
	}
}

// isStatus distinguishes a status reply from a bulk string. The client exposes the
// type only in its cache format, after seven bytes of expiry. That requires a copy, so
// only short text that starts with a letter is checked.
func isStatus(m *valkeygo.ValkeyMessage, text string) bool {
	if text == "" || len(text) > 64 || text[0] < 'A' || text[0] > 'z' {
		return false
	}
	var buf [80]byte
	return m.CacheMarshal(buf[:0])[7] == '+'
}
