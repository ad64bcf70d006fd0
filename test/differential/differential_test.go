// Package differential_test sends the same random commands to Tollboard and to
// a real server, and expects the same replies and the same data afterwards.
//
// The server is valkey-server, unless TOLLBOARD_ORACLE names another binary,
// such as Redis 7.2's. For a longer or a different run:
//
//	go test ./test/differential -rounds 500 -seed 7
package differential_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/scripting"
	"github.com/tollboard/tollboard/server/respapi"
)

var (
	firstSeed = flag.Uint64("seed", 0, "seed of the first round")
	rounds    = flag.Uint64("rounds", 6, "number of rounds")
)

const stepsPerRound = 1500

// databases are those that commands can reach, ending with the usual one.
var databases = []string{"15", "2", "1", "0"}

var names = slices.Sorted(maps.Keys(commandSpecs))

func newEngine() *engine.Engine {
	e := engine.New(time.Now)
	scripting.New(e, scripting.Options{})
	return e
}

func TestEveryCommandHasASpec(t *testing.T) {
	var table []string
	for _, command := range newEngine().Commands() {
		if command.Run != nil {
			table = append(table, command.Name)
		}
		for _, sub := range command.Subcommands {
			table = append(table, sub.Name)
		}
	}
	for _, name := range table {
		assert.NotNil(t, commandSpecs[name].compare, "%s has no commandSpec", name)
	}
	assert.Len(t, names, len(table), "commandSpecs has an entry for an unknown command")
}

func TestRepliesMatchOracle(t *testing.T) {
	subjectAddr, oracleAddr := startSubject(t), startOracle(t)
	for seed := *firstSeed; seed < *firstSeed+*rounds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := &round{
				t: t, generator: &generator{Rand: rand.New(rand.NewPCG(seed, 0))},
				commandSpecs: commandSpecs, names: names,
				addrs: [2]string{subjectAddr, oracleAddr}, protocol: []string{"2", "3"}[seed%2],
				limits: thresholds[seed%uint64(len(thresholds))],
			}
			r.runSteps()
		})
	}
}

// thresholds make collections mostly compact, mostly large, and frequently converting.
var thresholds = []limits{{128, 64, -2}, {0, 0, 1}, {6, 8, 4}}

type limits struct{ entries, value, listSize int }

func startSubject(t *testing.T) (addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	served := make(chan error)
	go func(ctx context.Context) {
		served <- respapi.Serve(ctx, listener, respapi.Options{Engine: newEngine(), Logger: slog.New(slog.DiscardHandler)})
	}(t.Context())
	t.Cleanup(func() { assert.NoError(t, <-served) })
	return listener.Addr().String()
}

func startOracle(t *testing.T) (addr string) {
	binary := os.Getenv("TOLLBOARD_ORACLE")
	if binary == "" {
		return testbed.StartValkey(t).Addr
	}
	port := strconv.Itoa(testbed.ReservePort(t))
	server := exec.CommandContext(t.Context(), binary, "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir())
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	addr = "127.0.0.1:" + port
	testbed.WaitUntil(t, func() error {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return addr
}

// A round is one seeded run of commands on two servers that start empty.
type round struct {
	*generator
	t               *testing.T
	commandSpecs    map[string]commandSpec
	names           []string
	addrs           [2]string
	protocol        string
	limits          limits
	subject, oracle *client
	isRedis72       bool

	// State of the current step.
	calls             [][]string
	mutated, diverged bool
}

func (r *round) connectClients() {
	r.closeClients()
	r.subject, r.oracle = connectClient(r.t, r.addrs[0]), connectClient(r.t, r.addrs[1])
	r.runOnBoth("HELLO", r.protocol)
}

func (r *round) closeClients() {
	if r.subject != nil {
		r.subject.conn.Close()
		r.oracle.conn.Close()
	}
}

func (r *round) runSteps() {
	r.connectClients()
	defer r.closeClients()
	info := r.oracle.runCommand("INFO", "server").text
	r.isRedis72 = strings.Contains(info, "redis_version:7.2.") && !strings.Contains(info, "valkey")
	r.compareExact([]string{"FLUSHALL"})
	r.setLimits()
	for range stepsPerRound {
		r.runStep()
	}
	r.calls = nil
	for _, db := range databases {
		r.compareExact([]string{"SELECT", db})
		_, keys := r.compareNormalized([]string{"KEYS", "*"}, newGroupSorter(1))
		for _, key := range keys.flattenScalars() {
			r.compareKeyState(key, time.Now())
		}
	}
}

func (r *round) setLimits() {
	entries, value := strconv.Itoa(r.limits.entries), strconv.Itoa(r.limits.value)
	r.compareExact([]string{
		"CONFIG", "SET", "list-max-listpack-size", strconv.Itoa(r.limits.listSize), "set-max-intset-entries", entries,
		"set-max-listpack-entries", entries, "set-max-listpack-value", value,
		"hash-max-listpack-entries", entries, "hash-max-listpack-value", value,
		"zset-max-listpack-entries", entries, "zset-max-listpack-value", value,
	})
}

// insertCommands are chosen more often than the others, so that keys have data to read.
var insertCommands = []string{"rpush", "sadd", "hset", "zadd", "zadd"}

func (r *round) runStep() {
	r.calls, r.mutated = nil, false
	name := r.pickName(func(commandSpec) bool { return true })
	start := time.Now()
	r.commandSpecs[name].compare(r, r.generateCall(name))

	// A mutated call can use any argument as a key.
	var keys []string
	for _, call := range r.calls {
		for _, arg := range call[1:] {
			if r.mutated || keyName.MatchString(arg) {
				keys = append(keys, arg)
			}
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for _, key := range keys {
		r.compareKeyState(key, start)
	}
	if r.diverged {
		r.deleteDivergedKeys(keys)
	}
}

// deleteDivergedKeys reconnects and deletes keys from every database of both servers.
func (r *round) deleteDivergedKeys(keys []string) {
	r.connectClients()
	for _, db := range databases {
		r.runOnBoth("SELECT", db)
		r.runOnBoth(append([]string{"DEL", ""}, keys...)...)
	}
	r.diverged = false
}

var keyName = regexp.MustCompile(`^(str|list|hash|set|zset|lex)\d$`)

func (r *round) pickName(isEligible func(commandSpec) bool) string {
	if r.IntN(7) == 0 {
		return pickRandom(r.generator, insertCommands...)
	}
	for {
		if name := pickRandom(r.generator, r.names...); isEligible(r.commandSpecs[name]) && r.IntN(max(r.commandSpecs[name].oneIn, 1)) == 0 {
			return name
		}
	}
}

// generateCall generates a call of the named command, and mutates one call in six.
func (r *round) generateCall(name string) []string {
	args := r.generateArguments(r.commandSpecs[name].syntax)
	if r.IntN(6) == 0 {
		args, r.mutated = r.mutateArguments(args), true
	}
	args = append(r.generateArguments(strings.ToUpper(strings.ReplaceAll(name, "|", " "))), args...)
	r.calls = append(r.calls, args)
	return args
}

func (r *round) generateNestedCall() []string {
	return r.generateCall(r.pickName(func(c commandSpec) bool { return c.nestable }))
}

func (r *round) runOnBoth(args ...string) (actual, expected frame) {
	r.oracle.sendCommand(args...)
	return r.subject.runCommand(args...), r.oracle.readReply()
}

// assertEqualReplies reports each difference between two replies that is not a knownDifference.
func (r *round) assertEqualReplies(args []string, actual, expected frame) {
	switch {
	case r.diverged: // What follows in this step may differ for the same reason.
	case actual.kind == expected.kind && actual.text == expected.text && len(actual.items) == len(expected.items):
		for i := range actual.items {
			r.assertEqualReplies(args, actual.items[i], expected.items[i])
		}
	case r.isKnownDifference(args, actual, expected):
		r.diverged = true
	default:
		r.reportDifference(args, "\n  actual   %.300v\n  expected %.300v", actual, expected)
	}
}

// reportDifference reports the first difference of a step. The round continues.
func (r *round) reportDifference(args []string, format string, values ...any) {
	if !r.diverged {
		r.t.Errorf("%.70q in %.70q: %s", args, r.calls, fmt.Sprintf(format, values...))
	}
	r.diverged = true
}
