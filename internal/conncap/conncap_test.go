//go:build unix

package conncap_test

import (
	"io"
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/internal/conncap"
)

// failingListener fails its first Accept with EMFILE.
type failingListener struct {
	net.Listener
	hasFailed bool
}

func (l *failingListener) Accept() (net.Conn, error) {
	if !l.hasFailed {
		l.hasFailed = true
		return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	return l.Listener.Accept()
}

func TestListenerRejectsConnectionsAboveTheLimit(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	listener := conncap.Listener(&failingListener{Listener: inner}, conncap.Options{
		MaxConnections: 1, FormatRejection: func(error) string { return "full" },
	})
	defer listener.Close()
	accepted := make(chan net.Conn)
	go func() {
		defer close(accepted)
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			accepted <- conn
		}
	}()
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", inner.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		_, err = io.WriteString(conn, "hello")
		require.NoError(t, err)
		return conn
	}

	for range 2 {
		dial()
		serverConn := <-accepted
		require.NotNil(t, serverConn)
		rejection, err := io.ReadAll(dial())
		require.NoError(t, err)
		assert.Equal(t, "full", string(rejection))
		require.NoError(t, serverConn.Close())
		assert.Error(t, serverConn.Close(), "closing twice releases the permit only once")
	}
}

func TestCloseClosesOnlyConnectionsThatSentNothing(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	listener := conncap.Listener(inner, conncap.Options{MaxConnections: 2})
	connect := func() (client, server net.Conn) {
		client, err := net.Dial("tcp", inner.Addr().String())
		require.NoError(t, err)
		server, err = listener.Accept()
		require.NoError(t, err)
		t.Cleanup(func() { client.Close(); server.Close() })
		return client, server
	}
	client, activeConn := connect()
	transferByte := func() {
		_, err := io.WriteString(client, "x")
		require.NoError(t, err)
		_, err = activeConn.Read(make([]byte, 1))
		require.NoError(t, err)
	}
	_, unusedConn := connect()
	transferByte()

	require.NoError(t, listener.Close())
	_, err = unusedConn.Read(make([]byte, 1))
	require.ErrorIs(t, err, net.ErrClosed)
	transferByte()
}

func TestAFloodedListenerLeavesBudgetForAnother(t *testing.T) {
	buffers := budget.New(1 << 20)
	// connect returns nil if the listener rejects the connection.
	listen := func() (connect func() net.Conn) {
		inner, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		results := make(chan net.Conn)
		listener := conncap.Listener(inner, conncap.Options{
			MaxConnections: 1000, Budget: buffers, ConnectionSize: 16 << 10,
			FormatRejection: func(cause error) string {
				assert.ErrorIs(t, cause, budget.ErrExhausted)
				results <- nil
				return ""
			},
		})
		t.Cleanup(func() { listener.Close() })
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				results <- conn
			}
		}()
		return func() net.Conn {
			client, err := net.Dial("tcp", inner.Addr().String())
			require.NoError(t, err)
			require.NoError(t, client.Close())
			return <-results
		}
	}
	connectToFlooded, connectToOther := listen(), listen()
	var accepted []net.Conn
	for conn := connectToFlooded(); conn != nil; conn = connectToFlooded() {
		accepted = append(accepted, conn)
	}
	assert.EqualValues(t, len(accepted)*16<<10, buffers.GetUsage()[budget.Connection].UsedBytes)
	other := connectToOther()
	require.NotNil(t, other)

	for _, conn := range append(accepted, other) {
		require.NoError(t, conn.Close())
	}
	assert.Zero(t, buffers.GetUsage()[budget.Connection].UsedBytes)
}
