package differential_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A frame is a raw RESP reply. Client libraries merge the types that this test must distinguish.
type frame struct {
	kind  byte
	text  string // For an aggregate, and for RESP2's nulls, the length.
	items []frame
}

func (f frame) isError() bool { return f.kind == '-' }

func (f frame) isNull() bool { return f.kind == '_' || f.kind == nullBulk || f.kind == nullArray }

func (f frame) parseInt() int64 {
	n, _ := strconv.ParseInt(f.text, 10, 64)
	return n
}

// flattenScalars returns the texts of all scalars in f, in order.
func (f frame) flattenScalars() (texts []string) {
	if f.items == nil && !f.isNull() {
		return []string{f.text}
	}
	for _, item := range f.items {
		texts = append(texts, item.flattenScalars()...)
	}
	return texts
}

func (f frame) String() string {
	if f.items != nil {
		return fmt.Sprintf("%c%v", f.kind, f.items)
	}
	return fmt.Sprintf("%c%q", f.kind, f.text)
}

// RESP2's two nulls get kinds of their own.
const (
	nullBulk  = 'n'
	nullArray = 'N'
)

type client struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

func connectClient(t *testing.T, addr string) *client {
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	return &client{t, conn, bufio.NewReader(conn)}
}

func (c *client) runCommand(args ...string) frame {
	c.sendCommand(args...)
	return c.readReply()
}

func (c *client) sendCommand(args ...string) {
	request := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(arg), arg)
	}
	require.NoError(c.t, c.conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err := c.conn.Write(request)
	require.NoError(c.t, err)
}

func (c *client) readReply() frame {
	line, err := c.in.ReadString('\n')
	require.NoError(c.t, err)
	f := frame{kind: line[0], text: strings.TrimSuffix(line[1:], "\r\n")}
	switch n := f.parseInt(); {
	case f.kind == '$' && n < 0:
		f.kind = nullBulk
	case f.kind == '*' && n < 0:
		f.kind = nullArray
	case f.kind == '$' || f.kind == '=':
		body := make([]byte, n+2)
		_, err := io.ReadFull(c.in, body)
		require.NoError(c.t, err)
		f.text = string(body[:n])
	case f.kind == '*' || f.kind == '~' || f.kind == '%':
		if f.kind == '%' {
			n *= 2
		}
		f.items = make([]frame, n)
		for i := range f.items {
			f.items[i] = c.readReply()
		}
	}
	return f
}
