package engine

import (
	"bytes"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/tollboard/tollboard/engine/reply"
)

// parseSample reads the "count [keyword]" of HRANDFIELD and ZRANDMEMBER.
func parseSample(args []string, keyword string) (count int, paired bool, err error) {
	switch count, err = parseSignedCount(args[0]); {
	case err != nil || len(args) == 1:
		return count, false, err
	case len(args) > 2 || !isKeyword(args[1], keyword):
		return 0, false, errSyntax
	case max(count, -count) > math.MaxInt64/2:
		return 0, false, reply.Error("ERR value is out of range")
	default:
		return count, true, nil
	}
}

// A negative count requests that many samples however small the collection, so a short
// command could otherwise demand a reply of any size.
const (
	maxSampleCount = 1_000_000
	maxSampleBytes = 512 << 20
)

// sampler picks members, with their values, from the collection at the
// command's first key.
type sampler[V any] struct {
	length     int
	all        iter.Seq2[[]byte, V]
	pickRandom func() ([]byte, V)
	// write receives one sample. In a reply, it calls BeginPair first if samples are
	// paired.
	write func(member []byte, value V)
}

// writeSample replies with up to count distinct members, or if count is negative
// with exactly -count that may repeat.
func (s sampler[V]) writeSample(c *Call, count int, paired bool) error {
	sampleCount := min(max(count, 0), s.length)
	if count < 0 && s.length > 0 {
		sampleCount = -count
		if sampleCount > maxSampleCount || sampleCount > s.length && sampleCount*(c.Tx.MemoryUsage(c.Args[1])/s.length) > maxSampleBytes {
			return newErrorf("ERR value is out of range: a negative count must select at most %d members and %d MB, got %d",
				maxSampleCount, maxSampleBytes>>20, count)
		}
	}
	if paired {
		c.BeginPairs(sampleCount)
	} else {
		c.Array(sampleCount)
	}
	if count < 0 {
		s.sampleWithReplacement(sampleCount)
	} else {
		s.sampleDistinct(sampleCount)
	}
	return nil
}

func (s sampler[V]) sampleDistinct(sampleCount int) {
	const scanStepsPerSample = 16 // Iterating over a member costs far less than sampling one.
	if scanStepsPerSample*sampleCount > s.length {
		s.sampleByScan(sampleCount)
	} else {
		s.sampleByRejection(sampleCount)
	}
}

func (s sampler[V]) sampleWithReplacement(sampleCount int) {
	if sampleCount <= s.length {
		for range sampleCount {
			s.write(s.pickRandom())
		}
		return
	}
	// Each random access to a listpack is linear, so many samples share one pass.
	members, values := make([][]byte, 0, s.length), make([]V, 0, s.length)
	for member, value := range s.all {
		members, values = append(members, bytes.Clone(member)), append(values, value)
	}
	for range sampleCount {
		i := rand.IntN(s.length)
		s.write(members[i], values[i])
	}
}

// sampleByScan iterates over the collection once, selecting each member with the
// probability that makes all subsets equally likely.
func (s sampler[V]) sampleByScan(sampleCount int) {
	remaining := s.length
	for member, value := range s.all {
		if rand.IntN(remaining) < sampleCount {
			s.write(member, value)
			if sampleCount--; sampleCount == 0 {
				return
			}
		}
		remaining--
	}
}

// sampleByRejection draws random members and discards duplicates, which are rare.
func (s sampler[V]) sampleByRejection(sampleCount int) {
	seen := make(map[string]bool, sampleCount)
	for len(seen) < sampleCount {
		if member, value := s.pickRandom(); !seen[string(member)] {
			seen[string(member)] = true
			s.write(member, value)
		}
	}
}
