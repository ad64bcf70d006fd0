package embedded_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine/journal/crashfs"
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/internal/clock"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/embedded"
)

var crashes = flag.Int("crashes", 500, "how many crashes to simulate")

var discardLogger = slog.New(slog.DiscardHandler)

// Clients run concurrently on separate keys, and each transaction appends its number
// to a history key. After a crash, a client's history must hold every acknowledged
// transaction and no rejected one, and its keys must equal those of a model store that
// ran the same transactions without crashing.
//
// The seed fixes the transactions and the faults, but not goroutine scheduling.
func TestCrashesPreserveDurabilityAndAtomicity(t *testing.T) {
	const crashesPerSeed = 10
	hits, acknowledged := map[string]int{}, 0
	for seed, total := uint64(0), 0; total < *crashes && !t.Failed(); seed++ {
		sim := newSimulation(t, seed)
		for range crashesPerSeed {
			if point := sim.runRound(); point != "" {
				hits[point]++
				total++
			}
		}
		acknowledged += sim.checked
		require.NoError(t, sim.model.Close())
	}
	t.Logf("%d acknowledged transactions checked; crashes by kind of point: %v", acknowledged, hits)
	assert.Len(t, hits, len(crashPoints))
}

var crashPoints = []string{"batch", "new segment", "snapshot", "rename", "clean-up", "recovery"}

func classifyCrashPoint(op, name string) string {
	switch {
	case op == "rename" || op == "syncdir":
		return "rename"
	case op == "remove":
		return "clean-up"
	case strings.HasSuffix(name, ".snapshot.tmp"):
		return "snapshot"
	case strings.HasSuffix(name, ".log.tmp"):
		return "new segment"
	default:
		return "batch"
	}
}

type simulation struct {
	t       *testing.T
	seed    uint64
	rng     *rand.Rand
	clock   *clock.Fake
	dir     *crashfs.Dir
	model   *embedded.Store
	clients []*client
	checked int
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	sim := &simulation{t: t, seed: seed, rng: rand.New(rand.NewPCG(seed, 0)), clock: clock.NewFake(time.Unix(1e9, 0)), dir: crashfs.New()}
	var err error
	sim.model, err = embedded.Open(embedded.Options{Now: sim.clock.Now})
	require.NoError(t, err)
	for i, c := range []*client{{db: 1}, {db: 2, scripted: true}, {family: "board"}, {family: store.Usage, noSync: true}} {
		c.Rand = rand.New(rand.NewPCG(seed, uint64(i+1)))
		sim.clients = append(sim.clients, c)
	}
	return sim
}

// runRound opens a store, verifies it and runs the workload until it crashes. It
// returns the kind of crash point, or "" if the workload finished first.
func (sim *simulation) runRound() (crashedAt string) {
	target, remainingOperations := crashPoints[sim.rng.IntN(len(crashPoints))], sim.rng.IntN(6)
	if target == "batch" {
		remainingOperations = sim.rng.IntN(60)
	}
	dir := sim.dir
	ctx, crashed := context.WithCancel(sim.t.Context())
	defer crashed()
	setCrashTrigger := func(classifyCrashPoint func(op, name string) string) {
		dir.CrashWhen(func(op, name string) bool {
			if classifyCrashPoint(op, name) == target {
				if remainingOperations--; remainingOperations < 0 {
					crashedAt = target
					crashed()
				}
			}
			return remainingOperations < 0
		})
	}

	setCrashTrigger(func(string, string) string { return "recovery" })
	s, err := embedded.OpenOn(dir, embedded.Options{Now: sim.clock.Now, Logger: discardLogger})
	if err == nil {
		setCrashTrigger(classifyCrashPoint)
		sim.verifyStore(s)
		sim.clock.Advance(time.Second)
		sim.runWorkload(ctx, s)
		defer s.Close()
	} else {
		require.ErrorIs(sim.t, err, crashfs.ErrCrashed, "seed %d", sim.seed)
	}
	if sim.rng.IntN(4) == 0 {
		sim.dir = dir.SimulateKill()
	} else {
		sim.dir = dir.SimulatePowerLoss(sim.rng)
	}
	return crashedAt
}

func (sim *simulation) verifyStore(s *embedded.Store) {
	for _, c := range sim.clients {
		history, kept := strings.CutPrefix(c.readHistory(sim.t, s), c.readHistory(sim.t, sim.model))
		require.True(sim.t, kept, "seed %d: a write that had been recovered is lost", sim.seed)
		recoveredNumbers := strings.Fields(history)
		require.Subset(sim.t, recoveredNumbers, c.acknowledged, "seed %d: an acknowledged write is lost", sim.seed)
		for _, number := range recoveredNumbers {
			require.Contains(sim.t, c.sent, number, "seed %d: a rejected write was applied", sim.seed)
			require.NoError(sim.t, c.sendCommands(sim.model, c.sent[number]))
		}
		sim.checked += len(c.acknowledged)
		c.sent, c.acknowledged = map[string][][]string{}, nil
	}
	require.Equal(sim.t, dumpKeys(sim.t, sim.model), dumpKeys(sim.t, s), "seed %d", sim.seed)
}

func (sim *simulation) runWorkload(ctx context.Context, s *embedded.Store) {
	var clients, snapshots sync.WaitGroup
	done := make(chan struct{})
	for _, c := range sim.clients {
		clients.Go(func() {
			for i := 0; i < 60 && ctx.Err() == nil; i++ {
				c.runTransaction(sim.t, s)
				select {
				case done <- struct{}{}:
				default:
					runtime.Gosched()
				}
			}
		})
	}
	snapshots.Go(func() { sim.injectFaults(ctx, s, done) })
	clients.Wait()
	close(done)
	snapshots.Wait()
}

// injectFaults takes snapshots at random intervals, and randomly fills and frees the
// disk.
func (sim *simulation) injectFaults(ctx context.Context, s *embedded.Store, transactions <-chan struct{}) {
	for range transactions {
		if sim.rng.IntN(16) > 0 {
			continue
		}
		if sim.dir.SetCapacity(math.MaxInt64); sim.rng.IntN(5) == 0 {
			sim.dir.SetCapacity(sim.dir.GetUsedBytes() + sim.rng.Int64N(32<<10))
		}
		_ = s.Snapshot(ctx) // It may fail with the crash or the full disk.
	}
}

// dumpKeys lists the keys that have not expired, in a fixed order.
func dumpKeys(t *testing.T, s *embedded.Store) (lines []string) {
	space := s.Engine().Keyspace()
	require.NoError(t, space.CheckInvariants())
	require.NoError(t, space.Export(func(item keyspace.Item) error {
		if item.ExpireAt != 0 && item.ExpireAt < s.Now().UnixMilli() {
			return nil
		}
		var members []string
		for m := range item.Members {
			members = append(members, fmt.Sprintf("%.12q=%.12q*%d@%v", m.Text, m.Value, len(m.Text), m.Score))
		}
		if item.Type == keyspace.Hash || item.Type == keyspace.Set {
			slices.Sort(members)
		}
		lines = append(lines, fmt.Sprint(item.IsServiceKey, item.Key, item.Type, item.ExpireAt, members))
		return nil
	}))
	slices.Sort(lines)
	return lines
}
