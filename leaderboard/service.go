package leaderboard

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/catalog"
	"github.com/tollboard/tollboard/store/jobs"
)

// Options are the optional settings of a [Service].
type Options struct {
	// Erased is called after a player is erased, to schedule a snapshot: until
	// then the store's log still holds them. It must not block.
	Erased func()
	// WatchInterval is how often a watched board is read. Zero is 250 ms.
	WatchInterval time.Duration
	// Logger receives the failures of background work. Nil is the default logger.
	Logger *slog.Logger
}

// Service manages the leaderboards of one store, which any number of services may share.
// It is safe for concurrent use.
type Service struct {
	store      store.Store
	options    Options
	jobs       *jobs.Queue
	bans       *catalog.Table[bool] // By the digest of the player.
	boardCache sync.Map             // board name → *cachedBoard
	posts      atomic.Uint64
	// erasuresResumed is set once RunDueJobs has run the erasures that were pending at Open.
	erasuresResumed atomic.Bool

	watchMu sync.Mutex
	pollers map[watchKey]*poller
}

// Open returns the service for a store. The caller must run [Service.Run] in a goroutine,
// and close the service before the store.
func Open(ctx context.Context, st store.Store, options Options) (*Service, error) {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	options.WatchInterval = cmp.Or(options.WatchInterval, 250*time.Millisecond)
	bans, err := catalog.Open(ctx, st, "bans", catalog.Options[bool]{Logger: options.Logger})
	if err != nil {
		return nil, err
	}
	s := &Service{store: st, options: options, bans: bans, pollers: map[watchKey]*poller{}}
	s.openJobQueue()
	return s, nil
}

// Close stops polling for the bans of other nodes.
func (s *Service) Close() { s.bans.Close() }

// GetPostCount returns the number of posts that this service has accepted.
func (s *Service) GetPostCount() uint64 { return s.posts.Load() }
