package socket_test

import (
	"bytes"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/socket"
)

func openConnection(t *testing.T) (client *net.TCPConn, server net.Conn) {
	tcp, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer tcp.Close()
	client, err = net.DialTCP("tcp", nil, tcp.Addr().(*net.TCPAddr))
	require.NoError(t, err)
	server, err = socket.Listener{TCPListener: tcp}.Accept()
	require.NoError(t, err)
	return client, server
}

func TestConnImplementsDeadlinesLargeTransfersAndClose(t *testing.T) {
	client, server := openConnection(t)
	require.NoError(t, server.SetReadDeadline(time.Now()))
	_, err := server.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.NoError(t, server.SetReadDeadline(time.Time{}))

	// More than any socket buffer holds, so that both directions have to wait.
	sent := bytes.Repeat([]byte("0123456"), 3<<20)
	go func() {
		_, err := client.Write(sent)
		assert.NoError(t, err)
		assert.NoError(t, client.CloseWrite())
		echoed, err := io.ReadAll(io.LimitReader(client, int64(len(sent))))
		assert.True(t, err == nil && bytes.Equal(sent, echoed))
		assert.NoError(t, client.Close())
	}()
	received, err := io.ReadAll(server)
	require.NoError(t, err)
	_, err = server.Write(received)
	require.NoError(t, err)

	for err == nil {
		_, err = server.Write([]byte("to a closed client"))
	}
	require.NoError(t, server.Close())
	_, err = server.Read(make([]byte, 1))
	require.ErrorIs(t, err, net.ErrClosed)
}

func TestReadReturnsEOFThatArrivedWithTheData(t *testing.T) {
	client, server := openConnection(t)
	defer client.Close()
	defer server.Close()
	_, err := io.WriteString(client, "request")
	require.NoError(t, err)
	require.NoError(t, client.CloseWrite())

	require.NoError(t, server.SetReadDeadline(time.Now().Add(20*time.Second)))
	received, err := io.ReadAll(server)
	require.NoError(t, err)
	assert.Equal(t, "request", string(received))
}

// Under the race detector, this fails unless the raw system calls are annotated.
func TestASendHappensBeforeItsReceive(t *testing.T) {
	client, server := openConnection(t)
	defer client.Close()
	defer server.Close()
	sharedCount := 0
	go func() {
		_, err := server.Read(make([]byte, 1))
		assert.NoError(t, err)
		sharedCount++
		_, _ = server.Write([]byte("x")) // A failure shows in the client's Read.
	}()
	sharedCount++
	_, err := client.Write([]byte("x"))
	require.NoError(t, err)
	_, err = client.Read(make([]byte, 1))
	require.NoError(t, err)
	assert.Equal(t, 2, sharedCount)
}
