package valkey

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

// nodeConn is a connection to a node on which writes can wait for replicas.
//
// WAIT applies only to the connection that wrote, and blocks it. Writes that arrive
// while a WAIT is in flight are therefore batched, and share the next one.
type nodeConn struct {
	node *node
	conn *conn

	mu       sync.Mutex
	next     *commitGroup
	flushing bool
}

// commitGroup holds the commands that share one WAIT.
type commitGroup struct {
	commands []command
	slot     int
	replicas int

	done    chan struct{}
	replies []reply.Value
	err     error
}

// sendDurably sends commands for slot, and returns their replies once the given number
// of replicas has confirmed the writes.
func (l *nodeConn) sendDurably(ctx context.Context, commands []command, slot, replicas int) ([]reply.Value, error) {
	if l.node.waitDisabled.Load() {
		return nil, errWaitDisabled
	}
	if online := l.node.info.Load().onlineReplicas; online < replicas {
		return nil, newTooFewReplicasError(online, replicas)
	}

	l.mu.Lock()
	if l.next == nil {
		l.next = &commitGroup{slot: slot, done: make(chan struct{})}
	}
	g, first := l.next, len(l.next.commands)
	g.replicas = replicas
	for _, c := range commands {
		// The caller may cancel and reuse its slices before the commands are sent.
		g.commands = append(g.commands, newCommand(slices.Concat(c.head, c.keys, c.args)...))
	}
	if !l.flushing {
		l.flushing = true
		go l.flushGroups()
	}
	l.mu.Unlock()

	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-g.done:
	}
	if g.err != nil {
		return nil, g.err
	}
	return g.replies[first : first+len(commands)], nil
}

func (l *nodeConn) flushGroups() {
	for {
		l.mu.Lock()
		g := l.next
		l.next, l.flushing = nil, g != nil
		l.mu.Unlock()
		if g == nil {
			return
		}
		g.replies, g.err = l.replicateGroup(g)
		close(g.done)
	}
}

func (l *nodeConn) replicateGroup(g *commitGroup) ([]reply.Value, error) {
	if err := l.node.getOutageCause(); err != nil {
		return nil, err
	}
	// A script may write nothing because another connection just did, as when a
	// best score is posted again. The fence is a write after all of those, so
	// the WAIT covers them too.
	replies, err := l.sendAndWait(append(g.commands, newFenceCommand(getFenceKey(g.slot))), g.replicas)
	if err != nil {
		return nil, err
	}
	outcomes, fenced := replies[:len(g.commands)], replies[len(g.commands)]
	if isRedirection(fenced) && slices.ContainsFunc(outcomes, isSuccess) {
		err = l.sendFallbackFences(g)
	}
	return outcomes, err
}

// sendFallbackFences replaces a fence whose slot is migrating. The importing server
// accepts it after ASKING; the migrating server accepts it in another slot, if it has
// one.
func (l *nodeConn) sendFallbackFences(g *commitGroup) error {
	// The source may still hold the usual key, and MIGRATE fails on a key that both have.
	fences := []command{newCommand("ASKING"), newFenceCommand(getFenceKey(g.slot) + ":moving")}
	for _, slot := range l.node.topology.Load().getBoundarySlots(l.node) {
		fences = append(fences, newFenceCommand(getFenceKey(slot)))
	}
	replies, err := l.sendAndWait(fences, g.replicas)
	if err == nil && !slices.ContainsFunc(replies[1:], isSuccess) {
		return errSlotMigrating
	}
	return err
}

// sendAndWait returns the commands' replies once the given number of replicas has
// confirmed the writes.
func (l *nodeConn) sendAndWait(commands []command, replicas int) ([]reply.Value, error) {
	wait := newCommand("WAIT", strconv.Itoa(replicas), strconv.FormatInt(l.node.settings.timeout.Milliseconds(), 10))
	replies, err := l.conn.sendCommands(context.Background(), nil, append(commands, wait)...)
	if err != nil {
		return nil, err
	}
	confirmed := replies[len(commands)]
	if err := confirmed.Err(); err != nil {
		return nil, store.ErrUnavailable.Errorf("the store could not confirm the write: %v", err)
	}
	if confirmed.Int < int64(replicas) {
		return nil, newTooFewReplicasError(int(confirmed.Int), replicas)
	}
	return replies[:len(commands)], nil
}

func newFenceCommand(key string) command { return newCommand("SET", key, "", "PX", "1000") }

func isSuccess(v reply.Value) bool { return v.Kind != reply.KindError }

func isRedirection(v reply.Value) bool {
	return !isSuccess(v) && (strings.HasPrefix(v.Text, "ASK ") || strings.HasPrefix(v.Text, "MOVED "))
}

func newTooFewReplicasError(onlineCount, requiredCount int) error {
	return store.ErrUnavailable.Errorf("%d of the store's replicas can confirm a write, but %d are required; retry later", onlineCount, requiredCount)
}
