package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valkey-io/valkey-go"
)

// Server is a running valkey-server on loopback.
type Server struct {
	// Addr is its host and port.
	Addr string
	Port int

	process *process
}

// StartValkey starts an empty server that saves nothing, with further arguments
// such as "--maxmemory", "1mb". It stops when the test ends.
func StartValkey(t testing.TB, args ...string) *Server {
	t.Helper()
	return startServer(t, "save \"\"\nrepl-diskless-sync-delay 0\n", args...)
}

func startServer(t testing.TB, config string, args ...string) *Server {
	t.Helper()
	port := ReservePort(t)
	s := &Server{Addr: "127.0.0.1:" + strconv.Itoa(port), Port: port}
	s.process = startProcess(t, "valkey-server", fmt.Sprintf("bind 127.0.0.1\nport %d\n%s", port, config), args...)
	s.waitUntilListening(t)
	return s
}

func (s *Server) waitUntilListening(t testing.TB) {
	t.Helper()
	WaitUntil(t, func() error {
		conn, err := net.Dial("tcp", s.Addr)
		if err != nil {
			return fmt.Errorf("%w; the server's log:\n%s", err, s.process.readLog())
		}
		return conn.Close()
	})
}

// URL returns the server's address in the form of --store.
func (s *Server) URL() string { return "redis://" + s.Addr }

// Kill ends the server as a crash would.
func (s *Server) Kill(t testing.TB) { s.process.sendCommand(t, "KILL") }

// Restart starts a killed server again, with its port and its files.
func (s *Server) Restart(t testing.TB) {
	s.process.sendCommand(t, "START")
	s.waitUntilListening(t)
}

// Suspend stops the server with SIGSTOP, which leaves its connections open.
func (s *Server) Suspend(t testing.TB) { s.process.sendCommand(t, "STOP") }

// Resume continues a suspended server.
func (s *Server) Resume(t testing.TB) { s.process.sendCommand(t, "CONT") }

// Do runs a command that must succeed, and returns its reply as text: an
// array's items are joined by spaces, and null is empty.
func (s *Server) Do(t testing.TB, command ...string) string {
	t.Helper()
	client, err := valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{s.Addr}, ForceSingleClient: true, AlwaysRESP2: true, DisableCache: true,
		PipelineMultiplex: -1, RingScaleEachConn: 1, ReadBufferEachConn: 4096, WriteBufferEachConn: 4096,
		ConnWriteTimeout: WaitTimeout,
	})
	require.NoError(t, err)
	defer client.Close()
	response, err := client.Do(context.Background(), client.B().Arbitrary(command...).Build()).ToAny()
	if valkey.IsValkeyNil(err) {
		return ""
	}
	require.NoError(t, err, "%v", command)
	if items, ok := response.([]any); ok {
		return strings.TrimSuffix(fmt.Sprintln(items...), "\n")
	}
	return fmt.Sprint(response)
}

// WaitForReply waits until the command's reply contains the text.
func (s *Server) WaitForReply(t testing.TB, text string, command ...string) {
	t.Helper()
	WaitUntil(t, func() error {
		if response := s.Do(t, command...); !strings.Contains(response, text) {
			return errors.New("expected " + text + " in the reply " + response)
		}
		return nil
	})
}

// StartReplica starts a replica of s and waits until it has synchronized.
func (s *Server) StartReplica(t testing.TB) *Server {
	t.Helper()
	replica := StartValkey(t, "--replicaof", "127.0.0.1", strconv.Itoa(s.Port))
	replica.WaitForReply(t, "master_link_status:up", "INFO", "replication")
	return replica
}

// Cluster is a running Valkey Cluster.
type Cluster struct {
	// Primaries share the slots evenly, in order.
	Primaries []*Server
	// Replicas holds the replicas of each primary in turn.
	Replicas []*Server
}

// StartValkeyCluster starts three primaries, each with that many replicas.
func StartValkeyCluster(t testing.TB, replicas int, args ...string) *Cluster {
	t.Helper()
	const primaries, slots = 3, 16384
	var servers []*Server
	var meetCommands [][]string
	for i := range primaries * (1 + replicas) {
		bus := strconv.Itoa(ReservePort(t))
		s := StartValkey(t, append([]string{"--cluster-enabled", "yes", "--cluster-port", bus}, args...)...)
		s.Do(t, "CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		if i < primaries {
			s.Do(t, "CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(i*slots/primaries), strconv.Itoa((i+1)*slots/primaries-1))
		}
		for _, meet := range meetCommands {
			s.Do(t, meet...)
		}
		servers = append(servers, s)
		meetCommands = append(meetCommands, []string{"CLUSTER", "MEET", "127.0.0.1", strconv.Itoa(s.Port), bus})
	}

	c := &Cluster{Primaries: servers[:primaries], Replicas: servers[primaries:]}
	for i, replica := range c.Replicas {
		id := c.Primaries[i/replicas].Do(t, "CLUSTER", "MYID")
		replica.WaitForReply(t, id, "CLUSTER", "NODES")
		replica.Do(t, "CLUSTER", "REPLICATE", id)
	}
	for _, replica := range c.Replicas {
		replica.WaitForReply(t, "master_link_status:up", "INFO", "replication")
	}
	for _, s := range servers {
		s.WaitForReply(t, "cluster_state:ok", "CLUSTER", "INFO")
	}
	return c
}

// URL returns the cluster's address in the form of --store.
func (c *Cluster) URL() string { return c.Primaries[0].URL() }

// Sentinel is a primary and its replicas, monitored by one sentinel.
type Sentinel struct {
	Sentinel, Primary *Server
	Replicas          []*Server
}

// StartValkeySentinel starts a primary with the given number of replicas, and a
// sentinel that fails over after the primary is unresponsive for two seconds.
func StartValkeySentinel(t testing.TB, replicas int) *Sentinel {
	t.Helper()
	s := &Sentinel{Primary: StartValkey(t)}
	for range replicas {
		s.Replicas = append(s.Replicas, s.Primary.StartReplica(t))
	}
	s.Sentinel = startServer(t, fmt.Sprintf(`sentinel monitor main 127.0.0.1 %d 1
sentinel down-after-milliseconds main 2000
sentinel failover-timeout main 5000
`, s.Primary.Port), "--sentinel")
	for _, replica := range s.Replicas {
		s.Sentinel.WaitForReply(t, replica.getRunID(t), "SENTINEL", "REPLICAS", "main")
	}
	return s
}

func (s *Server) getRunID(t testing.TB) string {
	_, rest, _ := strings.Cut(s.Do(t, "INFO", "server"), "run_id:")
	return strings.Fields(rest)[0]
}

// URL returns the sentinel's address in the form of --store.
func (s *Sentinel) URL() string { return s.Sentinel.URL() + "?master_set=main" }
