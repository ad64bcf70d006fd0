package httpapi

import (
	"net/http"
	"time"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/leaderboard"
)

// boardAPI serves the leaderboard routes.
type boardAPI struct {
	boards *leaderboard.Service
	server *Server
}

func (s *Server) listBoardRoutes() []route {
	const (
		get, post, put, del = http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete
		read, write, admin  = auth.ScoresRead, auth.ScoresWrite, auth.Admin
		board               = "/leaderboards/{board}"
	)
	a := boardAPI{s.opts.Leaderboards, s}
	routes := []route{
		{method: get, pattern: "/leaderboards", scope: read, query: []string{"limit", "cursor"}, handle: a.listBoards},
		{method: get, pattern: board, scope: read, handle: a.getBoard},
		{method: put, pattern: board, scope: admin, handle: a.putBoard},
		{method: del, pattern: board, scope: admin, handle: a.deleteBoard},
		{method: get, pattern: board + "/periods", scope: read, query: []string{"limit", "cursor"}, handle: a.listPeriods},
		{method: del, pattern: board + "/periods/{period}", scope: admin, handle: a.deletePeriod},
		{method: post, pattern: board + "/seasons", scope: admin, handle: a.startSeason},

		{method: post, pattern: board + "/scores", scope: write, handle: a.postScore},
		{method: post, pattern: board + "/scores/batch", scope: write, maxBody: 4 << 20, handle: a.postScoreBatch},
		{method: del, pattern: board + "/players/{player}", scope: write, query: []string{"period"}, handle: a.deleteScore},
		{method: post, pattern: board + "/import", scope: write, query: []string{"period"}, maxBody: 64 << 20, handle: a.importFile},

		{method: get, pattern: board + "/scores", scope: read, query: []string{"period", "profiles", "limit", "offset", "cursor"}, handle: a.getPage},
		{method: get, pattern: board + "/players/{player}", scope: read, query: []string{"period", "profiles"}, handle: a.getStanding},
		{method: get, pattern: board + "/players/{player}/around", scope: read, query: []string{"period", "profiles", "limit"}, handle: a.getNeighbors},
		{method: post, pattern: board + "/friends", scope: read, query: []string{"period", "profiles"}, maxBody: 1 << 20, handle: a.rankFriends},
		{method: get, pattern: board + "/rank", scope: read, query: []string{"period", "score"}, handle: a.getRankOfScore},
		{method: get, pattern: board + "/watch", scope: read, query: []string{"period", "profiles", "limit"}, handle: a.watchBoard},
		{method: get, pattern: board + "/export", scope: read, query: []string{"period", "format"}, handle: a.exportBoard},

		{method: get, pattern: "/players/{player}", scope: read, handle: a.getAccount},
		{method: put, pattern: "/players/{player}", scope: write, handle: a.updateAccount},
		{method: del, pattern: "/players/{player}", scope: write, handle: a.erasePlayer},
	}
	for i := range routes {
		routes[i].isDisabled = a.boards == nil
	}
	return routes
}

func (a boardAPI) listBoards(x *exchange) error {
	limit, err := x.getQueryInt("limit", defaultListSize, listSizeTags)
	if err != nil {
		return err
	}
	var page struct {
		Boards []leaderboard.Board `json:"leaderboards"`
		Next   *string             `json:"next_cursor"`
	}
	for board, err := range a.boards.ListBoards(x.ctx, x.getQueryParam("cursor"), x.caller.HasBoard) {
		if err != nil {
			return err
		}
		if len(page.Boards) == limit {
			page.Next = &page.Boards[limit-1].Name
			break
		}
		page.Boards = append(page.Boards, board)
	}
	return x.sendValue(http.StatusOK, page)
}

func (a boardAPI) getBoard(x *exchange) error {
	board, err := a.boards.GetBoard(x.ctx, x.getPathParam("board"))
	if err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, board)
}

func (a boardAPI) putBoard(x *exchange) error {
	var body leaderboard.Board // The response of GET is a valid body.
	if len(x.body) > 0 {
		if err := x.decodeBody(&body); err != nil {
			return err
		}
	}
	if body.Name != "" && body.Name != x.getPathParam("board") {
		return apierror.ErrInvalidRequest.Errorf("name: must be omitted or equal the path's %q, got %.100q", x.getPathParam("board"), body.Name)
	}
	board, created, err := a.boards.Define(x.ctx, x.getPathParam("board"), body.Definition)
	switch {
	case err != nil:
		return err
	case created:
		return x.sendValue(http.StatusCreated, board)
	}
	return x.sendValue(http.StatusOK, board)
}

func (a boardAPI) deleteBoard(x *exchange) error {
	return x.sendNoContent(a.boards.Delete(x.ctx, x.getPathParam("board")))
}

func (a boardAPI) listPeriods(x *exchange) error {
	limit, err := x.getQueryInt("limit", defaultListSize, listSizeTags)
	if err != nil {
		return err
	}
	periods, hasMore, err := a.boards.ListPeriods(x.ctx, x.getPathParam("board"), x.getQueryParam("cursor"), limit)
	if err != nil {
		return err
	}
	b := append(x.getBuffer(), `{"periods":[`...)
	for i, p := range periods {
		b = appendPeriod(appendObjectStart(b, i), &p.Period, p.Total)
		b = append(appendString(append(b, `,"kind":`...), string(p.Kind)), '}')
	}
	next := ""
	if hasMore {
		next = periods[len(periods)-1].ID
	}
	return x.sendJSON(http.StatusOK, append(appendCursor(b, `],"next_cursor":`, next), '}'))
}

func (a boardAPI) deletePeriod(x *exchange) error {
	return x.sendNoContent(a.boards.DeletePeriod(x.ctx, x.getPathParam("board"), x.getPathParam("period")))
}

func (a boardAPI) startSeason(x *exchange) error {
	var body struct {
		Closing string `json:"closing"`
	}
	if len(x.body) > 0 {
		if err := x.decodeBody(&body); err != nil {
			return err
		}
	}
	season, err := a.boards.StartSeason(x.ctx, x.getPathParam("board"), body.Closing)
	if err != nil {
		return err
	}
	return x.sendJSON(http.StatusCreated, append(appendPeriod(append(x.getBuffer(), '{'), &season, 0), '}'))
}

// appendPeriod appends the fields that describe a period. Its id needs no escaping.
func appendPeriod(dst []byte, p *leaderboard.Period, total int) []byte {
	dst = append(append(dst, `"period":"`...), p.ID...)
	dst = appendTimestamp(append(dst, `","starts_at":`...), p.Start)
	dst = appendTimestamp(append(dst, `,"ends_at":`...), p.End)
	return appendInt(appendBool(dst, `,"closed":`, p.Closed), `,"total":`, total)
}

func appendTimestamp(dst []byte, t time.Time) []byte {
	if t.IsZero() {
		return append(dst, "null"...)
	}
	return append(t.AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}
