package engine

import (
	"strings"
	"sync/atomic"
	"time"
)

// stats are the counters that INFO reports. They cover sessions, not the service.
type stats struct {
	connections  int64
	hits, misses int64
	errorReplies int64
	// expiredBefore is how many keys had expired when the counts were reset.
	expiredBefore int64
	// errors counts error replies by their code.
	errors map[string]int64
}

// maxErrorCodes bounds stats.errors, since scripts can return arbitrary codes.
const maxErrorCodes = 128

func (s *stats) countError(text string) {
	s.errorReplies++
	code, _, _ := strings.Cut(text, " ")
	if s.errors == nil {
		s.errors = map[string]int64{}
	}
	if _, known := s.errors[code]; known || len(s.errors) < maxErrorCodes {
		s.errors[strings.Clone(code[:min(len(code), 32)])]++
	}
}

// commandStats are atomic because NoLock commands have them too.
type commandStats struct {
	calls, failed, rejected atomic.Int64
	// Reading the clock costs as much as a GET, so only some calls are timed.
	timedCalls, timedNanos atomic.Int64
}

func (s *commandStats) resetCounters() {
	for _, count := range [...]*atomic.Int64{&s.calls, &s.failed, &s.rejected, &s.timedCalls, &s.timedNanos} {
		count.Store(0)
	}
}

const timingSampleInterval = 32

// runWithStats runs the call's command and keeps its statistics.
func (c *Call) runWithStats() (err error) {
	counts, tx := c.Command.stats, c.Tx
	if tx != nil {
		tx.Hits, tx.Misses = 0, 0
	}
	if counts.calls.Add(1)%timingSampleInterval == 1 {
		start := time.Now()
		err = c.Command.Run(c)
		counts.timedNanos.Add(int64(time.Since(start)))
		counts.timedCalls.Add(1)
	} else {
		err = c.Command.Run(c)
	}
	if err != nil {
		counts.failed.Add(1)
	}
	if c.Command.Flags.Has(ReadOnly) {
		c.Engine.stats.hits += int64(tx.Hits)
		c.Engine.stats.misses += int64(tx.Misses)
	}
	return err
}
