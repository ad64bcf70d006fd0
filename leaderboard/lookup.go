package leaderboard

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/validation"
	"github.com/tollboard/tollboard/leaderboard/lua"
)

// Standing is one player's entry, with the period's total and the player's percentile.
type Standing struct {
	Entry
	Period string
	Total  int
	// Percentile is the share of players whose score is no better, to two
	// decimals: 100 for the leaders, and equal for equal scores.
	Percentile float64
}

// GetStanding returns a player's standing, or [ErrScoreNotFound] if they have no score.
func (s *Service) GetStanding(ctx context.Context, board, player string, q Query) (Standing, error) {
	if err := validatePlayer(player); err != nil {
		return Standing{}, err
	}
	found, err := s.lookupPlayers(ctx, board, q.Period, player)
	if err != nil {
		return Standing{}, err
	}
	entry, ok := found.getEntry(0, player)
	if !ok {
		return Standing{}, newScoreNotFoundError(player, found.period.ID)
	}
	if q.Profiles {
		withProfile := entry // Only this copy escapes to the heap.
		err = s.addProfiles(ctx, 1, func(int) *Entry { return &withProfile })
		entry = withProfile
	}
	total, better := found.getTotal(), decodeCounter(found.response.Text, 1)
	return Standing{entry, found.period.ID, total, math.Round(1e4*float64(total-better)/float64(total)) / 100}, err
}

func newScoreNotFoundError(player, period string) error {
	return ErrScoreNotFound.Errorf("player %q has no score in period %s", player, period)
}

// Friends is a group of players ranked among themselves.
type Friends struct {
	Period  Period
	Total   int
	Entries []Friend
	// Missing lists the players without a score, in request order.
	Missing []string
}

// Friend is an entry with its rank in the group, by the board's ranking.
type Friend struct {
	Entry
	FriendRank int
}

// RankFriends ranks up to [MaxPageSize] players among themselves. Duplicates are ignored.
func (s *Service) RankFriends(ctx context.Context, board string, players []string, q Query) (Friends, error) {
	if !friendsRule.AcceptsInt(int64(len(players))) {
		return Friends{}, validation.ValidateStruct(friendsRequest{players})
	}
	seen := make(map[string]bool, len(players))
	distinct := make([]string, 0, len(players))
	for i, player := range players {
		if err := validatePlayer(player); err != nil {
			return Friends{}, fmt.Errorf("players[%d]: %w", i, err)
		}
		if !seen[player] {
			seen[player], distinct = true, append(distinct, player)
		}
	}
	group, ranking, err := s.loadFriends(ctx, board, q.Period, distinct)
	if err != nil {
		return Friends{}, err
	}
	friends := group.Entries
	for i := 1; i < len(friends); i++ {
		friends[i].FriendRank = ranking.getNextRank(friends[i-1].FriendRank, i+1, friends[i].Score == friends[i-1].Score)
	}
	if q.Profiles {
		err = s.addProfiles(ctx, len(friends), func(i int) *Entry { return &friends[i].Entry })
	}
	return group, err
}

// loadFriends returns the players' entries, best first. A list that exceeds the
// lookup script's byte limit takes several calls. Positions may shift between
// those, so entries are sorted by their encoded score and timestamp.
func (s *Service) loadFriends(ctx context.Context, board, period string, players []string) (group Friends, ranking Ranking, err error) {
	type sortableEntry struct {
		sortKey string
		entry   *Entry
	}
	entries, sorted := make([]Entry, 0, len(players)), make([]sortableEntry, 0, len(players))
	for more := true; more; more = len(players) > 0 {
		found, err := s.lookupPlayers(ctx, board, period, players...)
		if err != nil {
			return Friends{}, "", err
		}
		group.Period, group.Total = found.period.Period, found.getTotal()
		period, ranking = found.period.ID, found.board.Definition.Ranking
		foundCount := len(players)
		if found.response.Kind == reply.KindArray {
			foundCount = len(found.response.Items) - 1
		}
		for i, player := range players[:foundCount] {
			if entry, ok := found.getEntry(i, player); ok {
				entries = append(entries, entry)
				sortKey := found.getPacked(i)[entryOffset:][:found.board.codec.getScoreWidth()+timestampWidth]
				sorted = append(sorted, sortableEntry{sortKey, &entries[len(entries)-1]})
			} else {
				group.Missing = append(group.Missing, player)
			}
		}
		players = players[foundCount:]
	}
	slices.SortFunc(sorted, func(a, b sortableEntry) int {
		return cmp.Or(strings.Compare(a.sortKey, b.sortKey), strings.Compare(a.entry.Player, b.entry.Player))
	})
	group.Entries = make([]Friend, len(sorted))
	for i, item := range sorted {
		group.Entries[i] = Friend{*item.entry, 1}
	}
	return group, ranking, nil
}

// entryOffset is the offset of the entry in a packed lookup result.
const entryOffset = 16

// lookupResult is the lookup script's response.
type lookupResult struct {
	board    *cachedBoard
	period   *keyedPeriod
	response reply.Value
}

func (s *Service) lookupPlayers(ctx context.Context, board, period string, players ...string) (found lookupResult, err error) {
	err = s.withCachedBoard(ctx, board, func(cached *cachedBoard) error {
		p, err := s.loadPeriod(ctx, cached, period)
		if err != nil {
			return err
		}
		response, err := s.runGuardedScript(ctx, cached, lua.Lookup, p.keys, players...)
		found = lookupResult{cached, p, response}
		return err
	})
	return found, err
}

func (f *lookupResult) getTotal() int {
	switch f.response.Kind {
	case reply.KindArray:
		return int(f.response.Items[0].Int)
	case reply.KindInt:
		return int(f.response.Int)
	default:
		return decodeCounter(f.response.Text, 0)
	}
}

// getPacked returns the packed result of the i-th player, or "" if they have no score.
func (f *lookupResult) getPacked(i int) string {
	if f.response.Kind == reply.KindArray {
		return f.response.Items[1+i].Text
	}
	return f.response.Text
}

// getEntry returns the entry of the i-th requested player, if there is one.
func (f *lookupResult) getEntry(i int, player string) (Entry, bool) {
	packed, l := f.getPacked(i), f.board.codec
	if packed == "" {
		return Entry{}, false
	}
	return Entry{
		Player:     player,
		Score:      l.decodeScore(packed[entryOffset:]),
		Position:   decodeCounter(packed, 2) + 1,
		Rank:       decodeCounter(packed, 3) + 1,
		AchievedAt: l.decodeTimestamp(packed[entryOffset:]),
		Metadata:   packed[entryOffset+l.getScoreWidth()+timestampWidth:],
	}, true
}

// RankPreview is the rank that a new player with some score would have.
type RankPreview struct {
	Period   string `json:"period"`
	Score    Score  `json:"score"`
	Rank     int    `json:"rank"`
	Position int    `json:"position"`
	// Total excludes the new player.
	Total int `json:"total"`
}

// PreviewRank returns the rank that a new player with this score would have. It stores
// nothing.
func (s *Service) PreviewRank(ctx context.Context, board string, score Score, q Query) (preview RankPreview, err error) {
	err = s.withCachedBoard(ctx, board, func(cached *cachedBoard) error {
		p, err := cached.resolvePeriod(q.Period)
		if err != nil {
			return err
		}
		encoded, err := cached.codec.encodeScore(score, false)
		if err != nil {
			return err
		}
		response, err := s.runGuardedScript(ctx, cached, lua.PreviewRank, p.keys, encoded)
		if err == nil {
			total, position, rank := int(response.Items[0].Int), int(response.Items[1].Int), int(response.Items[2].Int)
			preview = RankPreview{p.ID, cached.codec.decodeScore(encoded), rank + 1, position + 1, total}
		}
		return err
	})
	return preview, err
}
