package grpcapi

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/tollboard/tollboard/internal/budget"
)

const (
	// ConnectionSize is the memory of a gRPC connection: its goroutines, its read
	// and write buffers, and its allowances.
	ConnectionSize = 160 << 10
	// The allowances are what a connection's calls, and their input, may occupy
	// without a reservation.
	callAllowance  = 48 << 10
	inputAllowance = 16 << 10
	// callSize is a call's goroutine and state, without its headers and message.
	callSize = 8 << 10
	// maxCallInput is the most that gRPC buffers for one call.
	maxCallInput = maxMessageSize + streamWindowSize
	// inputFactor covers gRPC's rounding of frames up to pooled buffer sizes.
	inputFactor = 4
	// callTimeout ends a call that the client leaves unfinished.
	callTimeout = 10 * time.Second
)

// accountedListener accepts connections that reserve the memory of their calls.
type accountedListener struct {
	net.Listener
	buffers *budget.Budget
}

func (l accountedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &accountedConn{
		Conn: conn, buffers: l.buffers,
		callMemory: l.buffers.NewAccount(budget.SmallRequest), inputMemory: l.buffers.NewRequestAccount(inputAllowance),
		previous: new(generation), current: new(generation),
	}, nil
}

// accountedConn reserves an upper bound of what gRPC buffers for a connection.
// gRPC does not report which call a received byte belongs to, so the bytes stay
// reserved until all the calls that were open at their arrival have ended.
type accountedConn struct {
	net.Conn
	buffers *budget.Budget

	mutex sync.Mutex
	// Any number of concurrent calls are small requests. Only their input can be large.
	callMemory, inputMemory budget.Account
	// callsSize is callSize plus the size of the headers, summed over open calls.
	callsSize int
	// New calls and input are added to current, which replaces previous when that
	// has no open call.
	previous, current *generation
	// lastReadSize is the input from which gRPC is parsing new calls.
	lastReadSize int
}

type generation struct{ callCount, inputSize int }

// accountedAddr lets [admitCall] find a call's connection.
type accountedAddr struct {
	net.Addr
	conn *accountedConn
}

func (c *accountedConn) RemoteAddr() net.Addr { return accountedAddr{c.Conn.RemoteAddr(), c} }

// Read fails if the budget is exhausted, which closes the connection.
func (c *accountedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.current.inputSize, c.lastReadSize = c.current.inputSize+n, n
	if err := c.resizeAccounts(); err != nil {
		return 0, err
	}
	return n, err
}

func (c *accountedConn) resizeAccounts() error {
	for range 2 {
		if c.previous.callCount == 0 {
			*c.previous = generation{inputSize: c.lastReadSize}
			c.previous, c.current = c.current, c.previous
		}
	}
	callCount := c.previous.callCount + c.current.callCount
	inputSize := min(c.previous.inputSize+c.current.inputSize, callCount*maxCallInput)
	return errors.Join(c.callMemory.Resize(max(c.callsSize-callAllowance, 0)), c.inputMemory.Resize(inputFactor*inputSize))
}

// reserveCall reserves size bytes until release is called.
func (c *accountedConn) reserveCall(size int) (release func(), err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	owner := c.current
	owner.callCount, c.callsSize = owner.callCount+1, c.callsSize+size
	if err := c.resizeAccounts(); err != nil {
		owner.callCount, c.callsSize = owner.callCount-1, c.callsSize-size
		_ = c.resizeAccounts() // One of the accounts may have grown.
		return nil, err
	}
	return func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		owner.callCount, c.callsSize = owner.callCount-1, c.callsSize-size
		_ = c.resizeAccounts() // It cannot fail once no call is open.
	}, nil
}

// admitCall is the server's [tap.ServerInHandle]. It runs before a call has a
// goroutine, and reserves the call's memory until the call ends.
func admitCall(ctx context.Context, info *tap.Info) (context.Context, error) {
	client, _ := peer.FromContext(ctx)
	conn, size := client.Addr.(accountedAddr).conn, callSize
	for name, values := range info.Header {
		const fieldSize = 64
		for _, value := range values {
			size += fieldSize + len(name) + len(value)
		}
	}
	if info.FullMethodName == grpc_health_v1.Health_Watch_FullMethodName {
		// A subscription has no timeout, so it must not keep a generation open.
		memory := conn.buffers.NewAccount(budget.Stream)
		if err := memory.Resize(size + maxCallInput); err != nil {
			return ctx, status.Error(codes.ResourceExhausted, err.Error())
		}
		context.AfterFunc(ctx, memory.Release)
		return ctx, nil
	}
	release, err := conn.reserveCall(size)
	if err != nil {
		return ctx, status.Error(codes.ResourceExhausted, err.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	context.AfterFunc(ctx, func() { cancel(); release() })
	return ctx, nil
}
