package differential_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tollboard/tollboard/internal/testbed"
)

// The compare methods run a command on both servers and compare the replies.

func (r *round) compareExact(args []string) {
	r.compareNormalized(args, func(f frame) frame { return f })
}

// compareNormalized compares the replies after applying normalize to each.
func (r *round) compareNormalized(args []string, normalize func(frame) frame) (actual, expected frame) {
	actual, expected = r.runOnBoth(args...)
	r.assertEqualReplies(args, normalize(actual), normalize(expected))
	return actual, expected
}

func (r *round) compareUnordered(args []string) { r.compareNormalized(args, newGroupSorter(1)) }
func (r *round) comparePairs(args []string)     { r.compareNormalized(args, newGroupSorter(2)) }
func (r *round) compareShape(args []string)     { r.compareNormalized(args, extractShape) }

func (r *round) compareType(args []string) {
	r.compareNormalized(args, func(f frame) frame {
		if f.isError() {
			return f
		}
		return frame{kind: f.kind}
	})
}

// newGroupSorter sorts a reply's items in groups of n.
func newGroupSorter(n int) func(frame) frame {
	return func(f frame) frame {
		if len(f.items) > 0 {
			f.items = slices.Concat(slices.SortedFunc(slices.Chunk(f.items, n), func(a, b []frame) int {
				return strings.Compare(a[0].text, b[0].text)
			})...)
		}
		return f
	}
}

// extractShape keeps a reply's types, lengths and errors.
func extractShape(f frame) frame {
	if f.items == nil && !f.isError() {
		return frame{kind: f.kind}
	}
	f.items = slices.Clone(f.items)
	for i, item := range f.items {
		f.items[i] = extractShape(item)
	}
	return f
}

// compareIfScoresEqual skips a lexicographic range over unequal scores, whose result Redis
// leaves undefined.
func (r *round) compareIfScoresEqual(args []string) {
	if call := strings.ToLower(strings.Join(args, " ")); strings.Contains(call, "bylex") || strings.HasPrefix(call, "zlex") {
		for _, key := range args[1:min(3, len(args))] {
			all := r.oracle.runCommand("ZRANGE", key, "0", "-1", "WITHSCORES").flattenScalars()
			if len(all) > 2 && all[1] != all[len(all)-1] {
				return
			}
		}
	}
	r.compareExact(args)
}

func (r *round) compareTTL(args []string) {
	start := time.Now()
	actual, expected := r.runOnBoth(args...)
	if actual.parseInt() > 0 && isWithinElapsed(actual.parseInt(), expected.parseInt(), time.Since(start)) {
		actual = expected
	}
	r.assertEqualReplies(args, actual, expected)
}

// isWithinElapsed reports whether the millisecond readings a and b differ by at most
// elapsed, plus rounding.
func isWithinElapsed(a, b int64, elapsed time.Duration) bool {
	return max(a-b, b-a) <= elapsed.Milliseconds()+2
}

func (r *round) compareRandomKey(args []string) {
	if actual, _ := r.compareNormalized(args, extractShape); actual.kind == '$' && r.oracle.runCommand("EXISTS", actual.text).parseInt() != 1 {
		r.reportDifference(args, "%v is not a key", actual)
	}
}

// newSampleComparison checks a random sample against the full collection, which the listing
// command returns.
func newSampleComparison(listing string, options ...string) func(*round, []string) {
	return func(r *round, args []string) {
		actual, _ := r.compareNormalized(args, extractShape)
		if actual.isError() {
			return
		}
		population := r.oracle.runCommand(append([]string{listing, args[1]}, options...)...).flattenScalars()
		stride, width := 2, max(len(args)-2, 1)
		if listing == "SMEMBERS" {
			stride = 1
		}
		remaining := slices.Collect(slices.Chunk(population, stride))
		for sampled := range slices.Chunk(actual.flattenScalars(), width) {
			i := slices.IndexFunc(remaining, func(entry []string) bool { return slices.EqualFunc(entry[:width], sampled, isSameNumber) })
			if i < 0 {
				r.reportDifference(args, "%q is sampled twice or is not in %q", sampled, population)
				return
			}
			if len(args) > 2 && args[2][0] != '-' {
				remaining = slices.Delete(remaining, i, i+1)
			}
		}
	}
}

// compareRandomPop removes from the oracle the members that the subject popped.
func (r *round) compareRandomPop(args []string) {
	size := r.oracle.runCommand("SCARD", args[min(1, len(args)-1)]).parseInt()
	actual := r.subject.runCommand(args...)
	popped := actual.flattenScalars()
	if actual.isError() || len(popped) == 0 || int64(len(popped)) == size {
		r.assertEqualReplies(args, newGroupSorter(1)(actual), newGroupSorter(1)(r.oracle.runCommand(args...)))
		return
	}
	removed := r.oracle.runCommand(append([]string{"SREM", args[1]}, popped...)...).text
	if expected := append(args, "1")[2]; removed != expected || strconv.Itoa(len(popped)) != expected {
		r.reportDifference(args, "popped %q, of which %s were members", popped, removed)
	}
	// Putting them back keeps the rest of the round the same for the same seed.
	r.compareUnordered([]string{"SMEMBERS", args[1]})
	r.compareExact(append([]string{"SADD", args[1]}, popped...))
}

// newScanComparison follows the cursor, which is args[at], to its end on each server.
func newScanComparison(at, width int) func(*round, []string) {
	return func(r *round, args []string) {
		walk := func(c *client) frame {
			found, call := frame{kind: '*', items: []frame{}}, slices.Clone(args)
			for {
				page := c.runCommand(call...)
				if page.isError() {
					return page
				} else if args[at] != "0" {
					return frame{kind: page.kind} // The result of an arbitrary cursor is implementation-defined.
				}
				for entry := range slices.Chunk(page.items[1].items, width) {
					if !slices.ContainsFunc(slices.Collect(slices.Chunk(found.items, width)), func(seen []frame) bool { return seen[0].text == entry[0].text }) {
						found.items = append(found.items, entry...)
					}
				}
				if call[at] = page.items[0].text; call[at] == "0" {
					return newGroupSorter(width)(found)
				}
			}
		}
		r.assertEqualReplies(args, walk(r.subject), walk(r.oracle))
	}
}

// compareTransaction opens a transaction with args, queues random calls, and executes or discards it.
func (r *round) compareTransaction(args []string) {
	if _, expected := r.compareNormalized(args, extractShape); expected.isError() {
		return
	}
	for range r.IntN(5) {
		r.compareExact(r.generateNestedCall())
	}
	r.compareExact([]string{pickRandom(r.generator, "EXEC", "EXEC", "EXEC", "DISCARD")})
}

// compareKeyArguments compares which arguments of a random call are keys.
func (r *round) compareKeyArguments(args []string) {
	r.compareExact(append(args, r.generateNestedCall()...))
}

// compareArity compares a random command's name, arity and key positions.
func (r *round) compareArity(args []string) {
	r.compareNormalized(append(args, pickRandom(r.generator, r.names...)), func(f frame) frame {
		for i, info := range f.items {
			if info.items != nil {
				f.items[i].items = slices.Concat(info.items[:2], info.items[3:6])
			}
		}
		return f
	})
}

// compareConfigSet changes the encoding thresholds, then restores those of the round.
func (r *round) compareConfigSet(args []string) {
	r.compareExact(args)
	r.comparePairs([]string{"CONFIG", "GET", "zset-max-*", "set-max-*", "list-max-*", "hash-max-*"})
	r.setLimits()
}

// compareScript passes a random call to one of the scripts, which all execute their arguments.
func (r *round) compareScript(args []string) { r.compareExact(append(args, r.generateNestedCall()...)) }

// compareBlocking runs a blocking command on a second pair of connections. If it blocks,
// other commands may unblock it; otherwise CLIENT UNBLOCK does.
func (r *round) compareBlocking(args []string) {
	if r.mutated {
		// It could time out at any moment, so it must not wait.
		for _, call := range [][]string{{"MULTI"}, args, {"EXEC"}} {
			r.compareExact(call)
		}
		return
	}
	r.runOnBoth("SELECT", "0")
	var replies [2]chan frame
	var ids [2]string
	for i, c := range [...]*client{r.subject, r.oracle} {
		waiter := connectClient(r.t, c.conn.RemoteAddr().String())
		defer waiter.conn.Close()
		waiter.runCommand("HELLO", r.protocol)
		ids[i], replies[i] = waiter.runCommand("CLIENT", "ID").text, make(chan frame, 1)
		waiter.sendCommand(args...)
		go func() { replies[i] <- waiter.readReply() }()
		for deadline := time.Now().Add(testbed.WaitTimeout); len(replies[i]) == 0; {
			if strings.Contains(c.runCommand("CLIENT", "LIST", "ID", ids[i]).text, " flags=b ") {
				break
			} else if time.Now().After(deadline) {
				r.t.Fatalf("%q neither replied nor blocked", args)
			}
		}
	}
	for range 3 {
		r.compareExact(r.generateCall(pickRandom(r.generator, "rpush", "lpush", "lmove", "zadd", "zadd", "zunionstore", "rename", "copy")))
	}
	reason := pickRandom(r.generator, "TIMEOUT", "ERROR")
	r.assertEqualReplies(args, r.subject.runCommand("CLIENT", "UNBLOCK", ids[0], reason), r.oracle.runCommand("CLIENT", "UNBLOCK", ids[1], reason))
	r.assertEqualReplies(args, <-replies[0], <-replies[1])
}

func (r *round) compareQuit(args []string) {
	r.compareExact(args)
	for _, c := range [...]*client{r.subject, r.oracle} {
		if _, err := c.in.ReadByte(); err == nil {
			r.reportDifference(args, "the connection is still open")
		}
	}
	r.connectClients()
}

// compareKeyState compares the expiry, type, value and encoding of key. The servers' clocks
// differ, so it also replaces an expiry time that came from a relative TTL with
// commonExpiry.
func (r *round) compareKeyState(key string, since time.Time) {
	const commonExpiry = 5_000_000_000_001
	actual, expected := r.runOnBoth("PEXPIRETIME", key)
	expiresSoon := func(f frame) bool {
		return f.parseInt() > 0 && f.parseInt() < time.Now().Add(10*time.Minute).UnixMilli()
	}
	switch a, b := actual.parseInt(), expected.parseInt(); {
	case expiresSoon(actual) && (expiresSoon(expected) || b == -2) || expiresSoon(expected) && a == -2:
		r.runOnBoth("DEL", key)
		return
	case a > 0 && isWithinElapsed(a, b, time.Since(since)) && (a != b || a < commonExpiry-1):
		r.runOnBoth("PEXPIREAT", key, fmt.Sprint(commonExpiry))
	default:
		r.assertEqualReplies([]string{"PEXPIRETIME", key}, actual, expected)
	}

	switch _, kind := r.compareNormalized([]string{"TYPE", key}, func(f frame) frame { return f }); kind.text {
	case "none":
		return
	case "string":
		r.compareExact([]string{"GET", key})
	case "list":
		r.compareExact([]string{"LRANGE", key, "0", "-1"})
	case "set":
		r.compareUnordered([]string{"SMEMBERS", key})
	case "hash":
		r.comparePairs([]string{"HGETALL", key})
	case "zset":
		r.compareExact([]string{"ZRANGE", key, "0", "-1", "WITHSCORES"})
	}
	r.compareExact([]string{"OBJECT", "ENCODING", key})
}
