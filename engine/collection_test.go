package engine_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
)

// newCommandRunner runs command lines on a new engine with the given thresholds.
func newCommandRunner(settings string) func(line string) reply.Value {
	var replies reply.Builder
	session := engine.New(time.Now).NewSession(&replies, engine.Client{})
	run := func(line string) reply.Value {
		session.Do(strings.Fields(line))
		return replies.Take()
	}
	run("CONFIG SET " + settings)
	return run
}

func getItemTexts(array reply.Value) (texts []string) {
	for _, item := range array.Items {
		texts = append(texts, item.Text)
	}
	return texts
}

func TestSamplingIsUniform(t *testing.T) {
	const members, sampleCount = 32, 32_000
	for encoding, settings := range encodingSettings {
		// The counts reach each way of sampling.
		for _, count := range []int{2, 16, -8, -40} {
			for _, command := range []string{"SRANDMEMBER s ", "HRANDFIELD h ", "SPOP s "} {
				if count < 0 && command == "SPOP s " {
					continue
				}
				run, size, frequencies := newCommandRunner(settings), max(count, -count), map[string]int{}
				for member := range members {
					run(fmt.Sprint("HSET h ", member, " value"))
					run(fmt.Sprint("SADD s ", member))
				}
				for range sampleCount / size {
					sample := getItemTexts(run(command + strconv.Itoa(count)))
					run("SADD s " + strings.Join(sample, " "))
					for _, member := range sample {
						frequencies[member]++
					}
					if count > 0 {
						sample = slices.Compact(slices.Sorted(slices.Values(sample)))
					}
					require.Len(t, sample, size)
				}
				for member := range members {
					// The margin is eight standard deviations.
					assert.InDelta(t, sampleCount/members, frequencies[strconv.Itoa(member)], 250, "%s%d, %s", command, count, encoding)
				}
			}
		}
	}
}

func TestOversizedSampleIsRejected(t *testing.T) {
	run := newCommandRunner(encodingSettings["default"])
	run("SADD s " + strings.Repeat("x", 1<<20))
	require.ErrorContains(t, run("SRANDMEMBER s -1000").Err(), "512 MB")
}

func TestLREMMatchesAModel(t *testing.T) {
	for encoding, settings := range encodingSettings {
		t.Run(encoding, rapid.MakeCheck(func(t *rapid.T) {
			elements := rapid.SliceOfN(rapid.SampledFrom([]string{"x", "x", "a", "b"}), 1, 40).Draw(t, "elements")
			count := rapid.IntRange(-20, 20).Draw(t, "count")
			run := newCommandRunner(settings)
			run("RPUSH l " + strings.Join(elements, " "))

			var kept []string
			if count < 0 {
				slices.Reverse(elements)
			}
			for i, element := range elements {
				if removed := i - len(kept); element != "x" || count != 0 && removed == max(count, -count) {
					kept = append(kept, element)
				}
			}
			if count < 0 {
				slices.Reverse(kept)
			}
			require.EqualValues(t, len(elements)-len(kept), run("LREM l "+strconv.Itoa(count)+" x").Int)
			require.Equal(t, kept, getItemTexts(run("LRANGE l 0 -1")))
		}))
	}
}

func TestSDIFFAgainstManySmallSets(t *testing.T) {
	run := newCommandRunner(encodingSettings["default"])
	run("SADD all 1 2 3 4 5 6 7 8")
	for member := range strings.FieldsSeq("1 3 5 7 9") {
		run("SADD only" + member + " " + member)
	}
	require.Equal(t, `["2" "4" "6" "8"]`, run("SDIFF all only1 only3 only5 only7 only9").String())
}

// discardWriter is a reply.Writer for commands that must succeed.
type discardWriter struct{ reply.BufferedWriter }

func (discardWriter) Status(string)     {}
func (discardWriter) Int(int64)         {}
func (discardWriter) Bulk(string)       {}
func (discardWriter) BulkBytes([]byte)  {}
func (discardWriter) Array(int)         {}
func (discardWriter) Error(text string) { panic(text) }

func TestCommonCollectionCommandsDoNotAllocate(t *testing.T) {
	session := engine.New(time.Now).NewSession(discardWriter{}, engine.Client{})
	for _, line := range []string{"HSET h a 1 b 2", "SADD s a b", "RPUSH l a b c"} {
		session.Do(strings.Fields(line))
	}
	for _, lines := range []string{
		"HSET h a 1", "HSET h c 3; HDEL h c", "HINCRBY h b 0", "HGET h a", "HMGET h a b", "HGETALL h",
		"SADD s c; SREM s c", "SISMEMBER s a", "SMEMBERS s", "SADD s c; SPOP s; SADD s a b",
		"LPUSH l x; RPOP l", "RPUSH l x; LPOP l", "LRANGE l 0 -1", "LINDEX l 1", "LPUSH l x; LTRIM l 0 2", "LMOVE l l LEFT RIGHT",
	} {
		var commands [][]string
		for line := range strings.SplitSeq(lines, ";") {
			commands = append(commands, strings.Fields(line))
		}
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			for _, args := range commands {
				session.Do(args)
			}
		}), lines)
	}
}

// FuzzArguments requires that no arguments crash a command or corrupt a value.
func FuzzArguments(f *testing.F) {
	for _, line := range []string{
		"LPOS l a RANK -1 COUNT 0", "LMPOP 1 l LEFT COUNT 2", "LREM l -1 a", "LTRIM l 1 -2", "SINTERCARD 2 s s LIMIT 1",
		"HRANDFIELD h -2 WITHVALUES", "CONFIG SET hash-max-ziplist-value 1kb", "CLIENT KILL ID 1", "COMMAND GETKEYS lmpop 1 a left",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		e, args := engine.New(time.Now), strings.Split(line, " ")
		if command := e.LookupCommand(args[0]); command == nil || command.Group == "string" || command.Group == "bitmap" {
			t.Skip("unknown, or able to take 512 MB")
		}
		session := e.NewSession(new(reply.Builder), engine.Client{})
		for _, setup := range []string{"HSET h a 1 b 2", "SADD s 1 2", "RPUSH l a b a"} {
			session.Do(strings.Fields(setup))
		}
		session.Do(args)
		require.NoError(t, e.Keyspace().CheckInvariants())
	})
}
