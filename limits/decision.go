package limits

import (
	"cmp"
	"math"
	"strconv"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
)

// Never is the RetryAfter of a request that cannot be allowed after any delay.
const Never time.Duration = math.MaxInt64

// Status is the state of one limit for one key.
type Status struct {
	// Check is the index of the check that the limit comes from.
	Check int
	Key   string
	// Policy is empty for an inline limit.
	Policy string

	// Allowed reports whether the cost was within the limit.
	Allowed bool
	// Shadow marks a limit that is counted but not enforced.
	Shadow bool
	// Unlimited and Blocked mark a key with such an override. It has no limit.
	Unlimited, Blocked bool
	// Degraded marks a result that is not exact: it came from the policy's [FailureMode],
	// or depends on the overflow table.
	Degraded bool

	Limit, Remaining int64
	// ResetAfter is the time until the quota is fully replenished, if nothing more is
	// charged.
	ResetAfter time.Duration
	// RetryAfter is the time until the same cost would be allowed: zero if it was, or
	// [Never].
	RetryAfter time.Duration

	quota *quota
}

// Window returns the limit's window, or zero if the key is unlimited or blocked.
func (s *Status) Window() Window {
	if s.quota == nil {
		return 0
	}
	return s.quota.Window
}

// parseResult decodes a limit's packed result, or the integer short form of one.
func (s *Status) parseResult(result *reply.Value) {
	if result.Kind == reply.KindInt {
		s.Allowed, s.Remaining, s.ResetAfter, s.RetryAfter = true, result.Int, time.Duration(s.quota.Window), 0
		return
	}
	retry := unpackNumber(result.Text, 2)
	s.Allowed, s.Remaining, s.ResetAfter, s.RetryAfter = retry == 0, unpackNumber(result.Text, 0), millisToDuration(unpackNumber(result.Text, 1)), millisToDuration(retry)
	if retry < 0 {
		s.RetryAfter = Never
	}
}

func (s *Status) setBlocked(wait time.Duration) {
	s.Allowed, s.Blocked, s.RetryAfter = false, true, wait
	if wait != Never {
		s.ResetAfter = wait
	}
}

// isMoreRestrictive reports whether s takes precedence over other as the status of the
// decision.
func (s *Status) isMoreRestrictive(other *Status) bool {
	switch {
	case s.Shadow != other.Shadow:
		return other.Shadow
	case s.Unlimited != other.Unlimited:
		return other.Unlimited
	}
	return cmp.Or(
		cmp.Compare(s.RetryAfter, other.RetryAfter),
		cmp.Compare(other.Remaining, s.Remaining),
		cmp.Compare(s.ResetAfter, other.ResetAfter),
	) > 0
}

// Decision is the result of a request. Its Status is that of the most restrictive
// limit: the one with the longest RetryAfter, or else the lowest Remaining. Allowed,
// RetryAfter and Degraded describe the entire request.
type Decision struct {
	Status
	// ShadowDenied reports that a shadow limit was exceeded.
	ShadowDenied bool
	// Lease identifies the request's permits in its [Concurrency] limits, if it has any.
	Lease Lease
	// Limits lists every limit in the order of the checks, if there are several.
	Limits []Status
}

// finishDecision builds the decision of an evaluated request, and records its
// statistics and usage.
func (r *request) finishDecision() Decision {
	d := r.buildDecision()
	if r.leaseID != 0 {
		d.Lease = r.encodeLease()
	}
	r.recordStats(d.Allowed)
	r.cacheUsage(r.pending)
	return d
}

func (r *request) buildDecision() (d Decision) {
	mostRestrictive, degraded := &r.evaluations[0].Status, false
	for i := range r.evaluations {
		e := &r.evaluations[i]
		if e.mergedInto != nil {
			check := e.Check
			e.Status = e.mergedInto.Status
			e.Check = check
		}
		if i > 0 && e.isMoreRestrictive(mostRestrictive) {
			mostRestrictive = &e.Status
		}
		degraded = degraded || e.Degraded
		d.ShadowDenied = d.ShadowDenied || e.Shadow && !e.Allowed
	}
	d.Status = *mostRestrictive
	d.Degraded = degraded
	if d.Shadow {
		d.Allowed, d.RetryAfter = true, 0
	}
	if len(r.evaluations) > 1 {
		d.Limits = make([]Status, len(r.evaluations))
		for i := range r.evaluations {
			d.Limits[i] = r.evaluations[i].Status
		}
	}
	return d
}

// DegradedHeader is the HTTP header that marks a [Status.Degraded] decision.
const DegradedHeader = "Tollboard-Degraded"

// VisitHeaders calls set for each HTTP response header of the decision:
// RateLimit-Policy and RateLimit, as in the IETF draft, Retry-After and
// [DegradedHeader]. If legacy is set it adds X-RateLimit-Limit, -Remaining and -Reset.
// Each value is built in buf, and is valid only until set returns. Shadow limits are
// omitted, so that clients do not throttle on them.
func (d *Decision) VisitHeaders(buf []byte, legacy bool, set func(name string, value []byte)) {
	if !d.Allowed && d.RetryAfter != Never {
		set("Retry-After", strconv.AppendInt(buf[:0], roundUpToSeconds(d.RetryAfter), 10))
	}
	if d.Degraded {
		set(DegradedHeader, append(buf[:0], "true"...))
	}
	if d.quota == nil || d.Shadow {
		return
	}
	name := append(append(append(buf[:0], '"'), cmp.Or(d.Policy, inlineName)...), '"')
	set("RateLimit-Policy", append(name, d.quota.header...))
	state := strconv.AppendInt(append(name, ";r="...), d.Remaining, 10)
	set("RateLimit", strconv.AppendInt(append(state, ";t="...), roundUpToSeconds(d.ResetAfter), 10))
	if legacy {
		set("X-RateLimit-Limit", strconv.AppendInt(buf[:0], d.Limit, 10))
		set("X-RateLimit-Remaining", strconv.AppendInt(buf[:0], d.Remaining, 10))
		set("X-RateLimit-Reset", strconv.AppendInt(buf[:0], roundUpToSeconds(d.ResetAfter), 10))
	}
}

func millisToDuration(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// roundUpToSeconds rounds up, so that a client never retries too early.
func roundUpToSeconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }
