package leaderboard

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/tollboard/tollboard/internal/apierror"
)

// watchKey identifies the subscribers that can share a poller.
type watchKey struct {
	board, period string
	profiles      bool
}

// poller is one polling goroutine and its subscribers. Service.watchMu guards it.
type poller struct {
	// subscribers maps each subscriber's channel to its page size.
	subscribers map[chan *pollResult]int
	stop        context.CancelFunc
}

type pollResult struct {
	page Page
	err  error
}

// WatchPage yields the first page, and again whenever it changes, until ctx is done. A
// watch on a kind follows the current period of that kind. The pages have no cursors and
// share their entries, which the caller must not modify.
//
// One poll of the store serves all subscribers of a period, and a slow subscriber skips
// pages. While the store is unavailable, polling continues; any other error, such as
// [ErrBoardNotFound], is yielded and ends the sequence.
func (s *Service) WatchPage(ctx context.Context, board string, q Query) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		lastPage, err := s.Page(ctx, board, Query{Period: q.Period, Limit: q.Limit, Profiles: q.Profiles})
		limit, _ := resolvePageSize(q.Limit, DefaultPageSize)
		if lastPage = lastPage.truncateEntries(limit); !yield(lastPage, err) || err != nil {
			return
		}
		updates, unsubscribe := s.addSubscriber(watchKey{board, q.Period, q.Profiles}, limit)
		defer unsubscribe()
		for {
			select {
			case <-ctx.Done():
				return
			case latest := <-updates:
				page := latest.page.truncateEntries(limit)
				if latest.err == nil && page.hasSameContent(lastPage) {
					continue
				}
				if lastPage = page; !yield(page, latest.err) || latest.err != nil {
					return
				}
			}
		}
	}
}

func (p Page) truncateEntries(limit int) Page {
	return Page{Period: p.Period, Total: p.Total, Entries: p.Entries[:min(limit, len(p.Entries))]}
}

func (p Page) hasSameContent(other Page) bool {
	return p.Period.ID == other.Period.ID && p.Period.Closed == other.Period.Closed &&
		p.Total == other.Total && slices.Equal(p.Entries, other.Entries)
}

func (s *Service) addSubscriber(key watchKey, limit int) (updates chan *pollResult, unsubscribe func()) {
	s.watchMu.Lock()
	defer s.watchMu.Unlock()
	w := s.pollers[key]
	if w == nil {
		ctx, stop := context.WithCancel(context.Background())
		w = &poller{subscribers: map[chan *pollResult]int{}, stop: stop}
		s.pollers[key] = w
		go s.runPoller(ctx, key, w)
	}
	updates = make(chan *pollResult, 1)
	w.subscribers[updates] = limit
	return updates, func() {
		s.watchMu.Lock()
		defer s.watchMu.Unlock()
		if delete(w.subscribers, updates); len(w.subscribers) == 0 {
			delete(s.pollers, key)
			w.stop()
		}
	}
}

func (s *Service) runPoller(ctx context.Context, key watchKey, w *poller) {
	var channels []chan *pollResult
	for ticks := time.Tick(s.options.WatchInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		// Later subscribers have already read a newer page, and wait for the next poll.
		q := Query{Period: key.period, Profiles: key.profiles}
		channels = channels[:0]
		s.watchMu.Lock()
		for updates, limit := range w.subscribers {
			channels, q.Limit = append(channels, updates), max(q.Limit, limit)
		}
		s.watchMu.Unlock()

		page, err := s.Page(ctx, key.board, q)
		if errors.Is(err, apierror.Unavailable) {
			continue
		}
		latest := &pollResult{page, err}
		for _, updates := range channels {
			select {
			case <-updates: // Discards an unread result.
			default:
			}
			updates <- latest
		}
	}
}
