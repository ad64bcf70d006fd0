package leaderboard

import (
	"cmp"
	"context"
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/validation"
	"github.com/tollboard/tollboard/leaderboard/lua"
)

// The sizes of pages.
const (
	DefaultPageSize   = 10
	DefaultAroundSize = 5
	MaxPageSize       = 1000
)

// Query holds the parameters of a read. Each method uses the fields that apply to it.
type Query struct {
	// Period is named as [Period] describes.
	Period string
	// Limit is the size of a page; 0 is the default.
	Limit int `validate:"min=0,max=1000"`
	// Offset or Cursor selects the start of a page. A cursor is bound to its period and to the
	// adjacent entry, even if ranks have changed.
	Offset int `validate:"min=0,max=4294967296"`
	Cursor string
	// Profiles fills in each entry's Profile.
	Profiles bool
}

// Page is a range of consecutive entries in rank order.
type Page struct {
	Period  Period
	Total   int
	Entries []Entry
	// Next and Previous are cursors, empty at the ends of the ranking.
	Next, Previous string
}

// pageStart is the page script's start position: a mode (at, before, after or around) and
// its operand.
type pageStart struct{ mode, operand string }

// Page returns the page that q selects, by default the first. It returns
// [ErrBoardNotFound], [ErrPeriodNotFound], or [ErrInvalidRequest] for an invalid query.
func (s *Service) Page(ctx context.Context, board string, q Query) (Page, error) {
	from := pageStart{"at", strconv.Itoa(q.Offset)}
	switch {
	case !offsetRule.AcceptsInt(int64(q.Offset)):
		return Page{}, validation.ValidateStruct(q)
	case q.Cursor != "" && q.Offset != 0:
		return Page{}, ErrInvalidRequest.Errorf("offset and cursor are mutually exclusive")
	case q.Cursor != "":
		var err error
		if q.Period, from, err = parseCursor(q.Cursor); err != nil {
			return Page{}, err
		}
	}
	return s.readPage(ctx, board, q, from)
}

// GetPageAround returns a page centred on a player, or [ErrScoreNotFound]. At either end
// of the ranking the page is shifted so that it stays full.
func (s *Service) GetPageAround(ctx context.Context, board, player string, q Query) (Page, error) {
	if err := validatePlayer(player); err != nil {
		return Page{}, err
	}
	q.Limit = cmp.Or(q.Limit, DefaultAroundSize)
	return s.readPage(ctx, board, q, pageStart{"around", player})
}

func (s *Service) readPage(ctx context.Context, board string, q Query, from pageStart) (page Page, err error) {
	limit, err := resolvePageSize(q.Limit, DefaultPageSize)
	if err != nil {
		return Page{}, err
	}
	found := false
	err = s.withCachedBoard(ctx, board, func(cached *cachedBoard) error {
		p, err := s.loadPeriod(ctx, cached, q.Period)
		if err != nil {
			return err
		}
		response, err := s.runGuardedScript(ctx, cached, lua.Page, p.keys, strconv.Itoa(limit), from.mode, from.operand, cached.scoreWidth)
		page.Period = p.Period
		if found = response.Kind == reply.KindArray; found {
			cached.fillPage(&page, response.Items, limit)
		}
		return err
	})
	switch {
	case err != nil:
		return Page{}, err
	case !found:
		return Page{}, newScoreNotFoundError(from.operand, page.Period.ID)
	case q.Profiles:
		err = s.addProfiles(ctx, len(page.Entries), func(i int) *Entry { return &page.Entries[i] })
	}
	return page, err
}

func resolvePageSize(limit, fallback int) (int, error) {
	if !limitRule.AcceptsInt(int64(limit)) {
		return 0, validation.ValidateStruct(Query{Limit: limit})
	}
	return cmp.Or(limit, fallback), nil
}

// fillPage reads the page script's response.
func (cached *cachedBoard) fillPage(page *Page, response []reply.Value, limit int) {
	start, rank := int(response[1].Int), int(response[2].Int)+1
	members, metadata := response[3].Text, response[4].Items
	page.Total = int(response[0].Int)
	page.Entries = make([]Entry, 0, max(0, min(limit, page.Total-start)))
	entryWidth := cached.codec.getScoreWidth() + timestampWidth
	for i := 0; members != ""; i++ {
		page.Entries = page.Entries[:i+1]
		e := &page.Entries[i]
		player, rest, _ := strings.Cut(members[entryWidth:], fieldTerminator)
		member := members[:entryWidth+len(player)]
		e.Player, e.Score, e.AchievedAt, e.Position = player, cached.codec.decodeScore(member), cached.codec.decodeTimestamp(member), start+i+1
		if i > 0 {
			rank = cached.Definition.Ranking.getNextRank(rank, e.Position, e.Score == page.Entries[i-1].Score)
		}
		if e.Rank = rank; len(metadata) > 0 {
			e.Metadata = metadata[i].Text
		}
		if i == 0 && start > 0 {
			page.Previous = formatCursor(page.Period.ID, '<', member)
		}
		if members = rest; rest == "" && e.Position < page.Total {
			page.Next = formatCursor(page.Period.ID, '>', member)
		}
	}
}

// getNextRank returns the rank at a position, given the rank just before it.
func (r Ranking) getNextRank(previous, position int, tied bool) int {
	switch {
	case tied && r != Ordinal:
		return previous
	case r == Dense:
		return previous + 1
	default:
		return position
	}
}

var errInvalidCursor = ErrInvalidRequest.Errorf("cursor: must be an unmodified cursor from an earlier response")

// A cursor is a period's id, < or >, and the member to read before or after.
func formatCursor(period string, direction byte, member string) string {
	var plain, encoded [96]byte
	cursor := append(append(append(plain[:0], period...), direction), member...)
	return string(base64.RawURLEncoding.AppendEncode(encoded[:0], cursor))
}

func parseCursor(cursor string) (period string, from pageStart, err error) {
	decoded, err := base64.RawURLEncoding.DecodeString(cursor)
	plain := string(decoded)
	index := strings.IndexAny(plain, "<>")
	if err != nil || index < 1 || len(plain)-index <= 1+columnWidth+timestampWidth {
		return "", pageStart{}, errInvalidCursor
	}
	from = pageStart{"after", plain[index+1:]}
	if plain[index] == '<' {
		from.mode = "before"
	}
	return plain[:index], from, nil
}
