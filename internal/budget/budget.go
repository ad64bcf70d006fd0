// Package budget bounds the memory that clients occupy outside the data:
// connections, request bodies, decoded requests, replies and event streams.
//
// All listeners share one [Budget]. Each user of memory has an [Account], and
// resizes it before it allocates. An account within its allowance does not touch
// the budget, so small requests neither contend for it nor fail when it is exhausted.
package budget

import (
	"math"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/tollboard/tollboard/internal/apierror"
)

// Class is a kind of memory use. Each has its own limits, so that a flood of
// one kind leaves capacity for the others.
type Class int

// The classes.
const (
	Connection   Class = iota // the fixed cost of an open connection
	SmallRequest              // a request and its reply, up to [MaxSmallRequest] bytes
	LargeRequest              // any larger request
	Stream                    // a subscription, which has no timeout
	classCount
)

// MaxSmallRequest is the size above which a request account is a [LargeRequest].
const MaxSmallRequest = 256 << 10

// classLimits are in sixteenths of the budget. A reservation succeeds if its
// class stays within classShare and all classes together within totalShare.
var classLimits = [classCount]struct {
	name                   string
	classShare, totalShare int64
}{
	Connection:   {"connection", 12, 16},
	SmallRequest: {"small_request", 4, 15},
	LargeRequest: {"large_request", 14, 14},
	Stream:       {"stream", 6, 14},
}

// String returns the class's metric label.
func (c Class) String() string { return classLimits[c].name }

var (
	// ErrExhausted is returned for a reservation that may succeed later.
	ErrExhausted = apierror.New(apierror.Unavailable, "buffer_budget_exhausted", "the buffer budget is exhausted")
	// ErrTooLarge is returned for a reservation that would fail even in an unused budget.
	ErrTooLarge = apierror.New(apierror.TooLarge, "buffer_budget_too_small", "the request exceeds the buffer budget")
)

// Budget is safe for concurrent use. A nil Budget is unlimited.
type Budget struct {
	size int64

	mutex     sync.Mutex
	totalUsed int64
	usage     [classCount]Usage
}

// Usage is the state of one class.
type Usage struct {
	UsedBytes      int64
	RejectionCount int64
}

// New returns a budget of size bytes.
func New(size int64) *Budget { return &Budget{size: size} }

// GetSize returns the size that was passed to [New].
func (b *Budget) GetSize() int64 { return b.size }

// GetUsage returns the state of every class, indexed by [Class].
func (b *Budget) GetUsage() [classCount]Usage {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.usage
}

// GetAvailableSize returns the largest reservation of a class that would succeed
// now, and the largest that would succeed in an unused budget.
func (b *Budget) GetAvailableSize(class Class) (availableSize, maxSize int64) {
	if b == nil {
		return math.MaxInt64, math.MaxInt64
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	classLimit, totalLimit := b.getLimits(class)
	return max(min(classLimit-b.usage[class].UsedBytes, totalLimit-b.totalUsed), 0), classLimit
}

func (b *Budget) getLimits(class Class) (classLimit, totalLimit int64) {
	return b.size / 16 * classLimits[class].classShare, b.size / 16 * classLimits[class].totalShare
}

// reservation is what an account has reserved from the budget.
type reservation struct {
	class Class
	size  int64
}

// replaceReservation changes nothing if it fails. Shrinking never fails.
func (b *Budget) replaceReservation(current, next reservation) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	usage := &b.usage[next.class]
	classLimit, totalLimit := b.getLimits(next.class)
	classUsed, totalUsed := usage.UsedBytes+next.size, b.totalUsed+next.size-current.size
	if current.class == next.class {
		classUsed -= current.size
	}
	if next.size > current.size && (classUsed > classLimit || totalUsed > totalLimit) {
		usage.RejectionCount++
		if next.size > classLimit && (next.class == LargeRequest || next.class == Stream) {
			return ErrTooLarge.Errorf("the request needs %s of buffers, and --max-memory allows %s: split the request or raise --max-memory",
				formatSize(next.size), formatSize(classLimit))
		}
		return ErrExhausted.Errorf("%s (%s of %s in use, %s requested for class %s): retry later or raise --max-memory",
			ErrExhausted, formatSize(b.totalUsed), formatSize(b.size), formatSize(next.size), next.class)
	}
	b.usage[current.class].UsedBytes -= current.size
	usage.UsedBytes += next.size
	b.totalUsed = totalUsed
	return nil
}

func formatSize(size int64) string { return humanize.IBytes(uint64(size)) }
