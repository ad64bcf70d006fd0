package limits

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tollboard/tollboard/internal/duration"
	"github.com/tollboard/tollboard/internal/validation"
)

// Bounds on limits and checks. The validate tags of the types repeat these values.
const (
	// MaxLimit bounds a limit, a burst and a cost. Lua counts exactly to nine times this.
	MaxLimit = 1_000_000_000_000_000
	// MaxLogLimit and MaxLogCost apply to [SlidingWindow] and [Concurrency],
	// which keep an entry for each unit of cost.
	MaxLogLimit = 100_000
	MaxLogCost  = 1_000
	// MaxWindow is 100 years.
	MaxWindow = Window(36_525 * duration.Day)
	// MaxKeyBytes bounds a key and a request id.
	MaxKeyBytes = 512
	// MaxChecks bounds the checks of one request.
	MaxChecks = 100
	// MaxLimits bounds the limits of a policy or an override.
	MaxLimits = 16
)

// Algorithm selects how usage is counted.
type Algorithm string

// The algorithms.
const (
	SlidingWindow  Algorithm = "sliding-window"  // An exact log of hits.
	SlidingCounter Algorithm = "sliding-counter" // Two weighted windows, in constant memory.
	TokenBucket    Algorithm = "token-bucket"    // Refills steadily, up to a burst.
	FixedWindow    Algorithm = "fixed-window"    // Aligned to the epoch or the calendar.
	Concurrency    Algorithm = "concurrency"     // Leases, which expire after the window.
)

// Limit allows a maximum cost per window.
type Limit struct {
	Limit  int64  `json:"limit" validate:"min=1,max=1000000000000000"`
	Window Window `json:"window"`
	// Algorithm defaults to SlidingWindow, or FixedWindow for a calendar period.
	Algorithm Algorithm `json:"algorithm,omitzero" validate:"omitempty,oneofci=sliding-window sliding-counter token-bucket fixed-window concurrency"`
	// Burst is the capacity of a TokenBucket. It defaults to Limit.
	Burst int64 `json:"burst,omitzero" validate:"omitempty,min=1,max=1000000000000000"`
	// Timezone is the IANA zone of a calendar period. It defaults to UTC.
	Timezone string `json:"timezone,omitzero"`
}

// withDefaults returns the limit with defaults for unset fields and a lowercase
// algorithm.
func (l Limit) withDefaults() Limit {
	l.Algorithm = Algorithm(strings.ToLower(string(l.Algorithm)))
	if l.Window < 0 {
		l.Algorithm = cmp.Or(l.Algorithm, FixedWindow)
	}
	l.Algorithm = cmp.Or(l.Algorithm, SlidingWindow)
	if l.Algorithm == TokenBucket {
		l.Burst = cmp.Or(l.Burst, l.Limit)
	}
	return l
}

// validateFields checks a limit that has its defaults.
func (l Limit) validateFields() error {
	if err := validation.ValidateStruct(l); err != nil {
		return err
	}
	_, isCalendar := calendarUnits[l.Window]
	switch {
	case l.Limit > MaxLogLimit && l.usesLog():
		return l.newLogBoundError("limit", MaxLogLimit, l.Limit)
	case isCalendar && l.Algorithm != FixedWindow:
		return newInvalidError("window: a calendar %s requires the algorithm fixed-window; %s requires a duration such as 1d or 30d", l.Window, l.Algorithm)
	case !isCalendar && (l.Window <= 0 || l.Window > MaxWindow || time.Duration(l.Window)%time.Millisecond != 0):
		return newInvalidError("window: must be a multiple of 1ms between 1ms and 100 years, such as 10s, 1m or 7d, got %v", time.Duration(l.Window))
	case !isCalendar && l.Timezone != "":
		return newInvalidError("timezone: requires a window of day, week, month or year, got %s", l.Window)
	case l.Algorithm != TokenBucket && l.Burst != 0:
		return newInvalidError("burst: requires the algorithm token-bucket, got %s", l.Algorithm)
	case float64(l.Burst)/float64(l.Limit)*float64(l.Window) > float64(MaxWindow):
		return newInvalidError("burst: must refill within 100 years, got %d at %d per %s", l.Burst, l.Limit, l.Window)
	}
	return nil
}

// usesLog reports whether the algorithm stores one entry for each unit of cost.
func (l *Limit) usesLog() bool { return l.Algorithm == SlidingWindow || l.Algorithm == Concurrency }

// GetCapacity returns the cost that remains while nothing is used. The limit must
// have its defaults.
func (l *Limit) GetCapacity() int64 {
	if l.Algorithm == TokenBucket {
		return l.Burst
	}
	return l.Limit
}

// ValidateCost returns an [ErrInvalidRequest] error if [MaxLogCost] applies to the
// limit and cost exceeds it. The limit must have its defaults.
func (l *Limit) ValidateCost(cost int64) error {
	if cost > MaxLogCost && l.usesLog() {
		return l.newLogBoundError("cost", MaxLogCost, cost)
	}
	return nil
}

func (l *Limit) newLogBoundError(field string, bound, actual int64) error {
	if l.Algorithm == Concurrency {
		return newInvalidError("%s: must be at most %d for concurrency, got %d", field, bound, actual)
	}
	return newInvalidError("%s: must be at most %d for sliding-window, got %d; for larger values use the algorithm sliding-counter or token-bucket", field, bound, actual)
}

func newInvalidError(format string, args ...any) error {
	return ErrInvalidRequest.Errorf(format, args...)
}

// prefixFieldPath prepends the path of an enclosing field to an error that starts with
// a field name.
func prefixFieldPath(err error, format string, args ...any) error {
	return fmt.Errorf("%s.%w", fmt.Sprintf(format, args...), err)
}
