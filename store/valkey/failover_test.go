package valkey_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store"
)

// postLoad makes each player repeatedly add one point. A failed post is retried on the
// next node with the same request id, so a player's nth acknowledgement must report n,
// or a point was lost or counted twice.
type postLoad struct {
	t       *testing.T
	fleet   []serviceNode
	points  [12]atomic.Int64
	retries atomic.Int64
	// lastError is the latest error that caused a retry.
	lastError atomic.Pointer[error]
	stop      func()
}

func getBoardName(player int) string { return "board" + strconv.Itoa(player/2) }

func startLoad(t *testing.T, url string) *postLoad {
	l := &postLoad{t: t, fleet: startFleet(t, url)}
	l.lastError.Store(new(errors.New("none")))
	ctx, cancel := context.WithCancel(t.Context())
	var players sync.WaitGroup
	l.stop = func() { cancel(); players.Wait() }
	t.Cleanup(l.stop)
	for player := range l.points {
		testbed.WaitUntil(t, func() error {
			_, _, err := l.fleet[0].boards.Define(ctx, getBoardName(player), leaderboard.Definition{Operator: leaderboard.Add})
			return err
		})
		players.Go(func() { l.postScores(ctx, player) })
	}
	return l
}

func (l *postLoad) postScores(ctx context.Context, player int) {
	for attempt := 0; ctx.Err() == nil; attempt++ {
		next := l.points[player].Load() + 1
		outcomes, err := l.fleet[attempt%len(l.fleet)].boards.Post(l.t.Context(), getBoardName(player), leaderboard.Post{
			Player: strconv.Itoa(player), Score: leaderboard.Points(1), RequestID: fmt.Sprint(player, "-", next),
		})
		if errors.Is(err, store.ErrUnavailable) {
			l.retries.Add(1)
			l.lastError.Store(&err)
			time.Sleep(20 * time.Millisecond) // A client's back-off.
			continue
		}
		if !assert.NoError(l.t, err) || !assert.Equal(l.t, strconv.FormatInt(next, 10), outcomes[0].Score.String(), "player %d", player) {
			return
		}
		l.points[player].Store(next)
	}
}

// waitForProgress waits until every player has scored some more.
func (l *postLoad) waitForProgress() {
	l.t.Helper()
	for player := range l.points {
		goal := l.points[player].Load() + 3
		testbed.WaitUntil(l.t, func() error {
			if l.points[player].Load() >= goal || l.t.Failed() {
				return nil
			}
			return fmt.Errorf("player %d makes no progress; last error: %w", player, *l.lastError.Load())
		})
	}
}

func TestClusterFailoverLosesNoScore(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartValkeyCluster(t, 1, "--cluster-node-timeout", "2000", "--cluster-replica-validity-factor", "0")
	l := startLoad(t, cluster.URL()+"?timeout=5s")
	l.waitForProgress()

	// This is also the one server that the URL names.
	cluster.Primaries[0].Kill(t)
	cluster.Replicas[0].WaitForReply(t, "role:master", "INFO", "replication")
	cluster.Primaries[0].Restart(t) // Scores wait until the new primary has a replica.
	l.waitForProgress()
	assert.Positive(t, l.retries.Load())
}

func TestSentinelFailoverLosesNoScore(t *testing.T) {
	t.Parallel()
	group := testbed.StartValkeySentinel(t, 2)
	l := startLoad(t, group.URL()+"&timeout=5s")
	l.waitForProgress()

	group.Primary.Kill(t)
	l.waitForProgress()
	assert.Positive(t, l.retries.Load())
}

// A partitioned primary still reports the primary role when it reconnects.
func TestReturningPrimaryAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	group := testbed.StartValkeySentinel(t, 2)
	l := startLoad(t, group.URL()+"&timeout=2s")
	l.waitForProgress()

	group.Primary.Suspend(t)
	l.waitForProgress()
	group.Primary.Resume(t)
	l.waitForProgress()
	assert.Positive(t, l.retries.Load())
}

func TestReshardingLosesNoScoreAndFailsNoCall(t *testing.T) {
	t.Parallel()
	cluster := testbed.StartValkeyCluster(t, 1)
	l := startLoad(t, cluster.URL())
	l.waitForProgress()
	initialRetries := l.retries.Load()

	for player := 0; player < len(l.points); player += 2 {
		slot := l.fleet[0].store.Slot(store.Key("b", getBoardName(player)))
		from := (slot + 1) * 3 / 16385
		moveSlot(t, slot, cluster.Primaries[from], cluster.Primaries[(from+1)%3])
	}
	l.waitForProgress()
	assert.Equal(t, initialRetries, l.retries.Load())
}

// moveSlot moves a slot a few keys at a time, as valkey-cli does.
func moveSlot(t *testing.T, number int, from, to *testbed.Server) {
	slot, fromID, toID := strconv.Itoa(number), from.Do(t, "CLUSTER", "MYID"), to.Do(t, "CLUSTER", "MYID")
	require.NotEqual(t, "0", from.Do(t, "CLUSTER", "COUNTKEYSINSLOT", slot))
	// The target claims the slot with an epoch above those that it knows. If it has not
	// yet seen the last migration, its claim can lose to the source's.
	epoch := regexp.MustCompile(`cluster_current_epoch:\d+`)
	testbed.WaitUntil(t, func() error {
		if epoch.FindString(from.Do(t, "CLUSTER", "INFO")) != epoch.FindString(to.Do(t, "CLUSTER", "INFO")) {
			return errors.New("the two primaries are in different epochs")
		}
		return nil
	})
	to.Do(t, "CLUSTER", "SETSLOT", slot, "IMPORTING", fromID)
	from.Do(t, "CLUSTER", "SETSLOT", slot, "MIGRATING", toID)
	for {
		keys := strings.Fields(from.Do(t, "CLUSTER", "GETKEYSINSLOT", slot, "50"))
		if len(keys) == 0 {
			break
		}
		from.Do(t, append([]string{"MIGRATE", "127.0.0.1", strconv.Itoa(to.Port), "", "0", "60000", "KEYS"}, keys...)...)
	}
	to.Do(t, "CLUSTER", "SETSLOT", slot, "NODE", toID)
	from.Do(t, "CLUSTER", "SETSLOT", slot, "NODE", toID)
}
