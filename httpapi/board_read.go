package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/leaderboard"
)

var pageSizeTags = fmt.Sprintf("min=1,max=%d", leaderboard.MaxPageSize)

// parseBoardQuery parses the query of a leaderboard read. validateQuery has
// rejected the parameters that do not apply to the route.
func (x *exchange) parseBoardQuery(defaultLimit int) (q leaderboard.Query, err error) {
	if x.rawQuery == "" {
		return q, nil
	}
	q.Period, q.Cursor = x.getQueryParam("period"), x.getQueryParam("cursor")
	var offsetErr, profilesErr error
	q.Limit, err = x.getQueryInt("limit", defaultLimit, pageSizeTags)
	q.Offset, offsetErr = x.getQueryInt("offset", 0, "min=0")
	q.Profiles, profilesErr = x.getQueryBool("profiles")
	if err := cmp.Or(err, offsetErr, profilesErr); err != nil {
		return q, err
	}
	return q, x.memory.Grow(estimatePageSize(q.Limit, q.Profiles))
}

func (a boardAPI) getPage(x *exchange) error {
	q, err := x.parseBoardQuery(leaderboard.DefaultPageSize)
	if err != nil {
		return err
	}
	return x.sendPage(a.boards.Page(x.ctx, x.getPathParam("board"), q))
}

func (a boardAPI) getNeighbors(x *exchange) error {
	q, err := x.parseBoardQuery(leaderboard.DefaultAroundSize)
	if err != nil {
		return err
	}
	return x.sendPage(a.boards.GetPageAround(x.ctx, x.getPathParam("board"), x.getPathParam("player"), q))
}

func (x *exchange) sendPage(page leaderboard.Page, err error) error {
	if err != nil {
		return err
	}
	b := appendCursor(appendPageFields(x.getBuffer(), &page), `,"next_cursor":`, page.Next)
	return x.sendJSON(http.StatusOK, append(appendCursor(b, `,"previous_cursor":`, page.Previous), '}'))
}

// appendPageFields appends a page without its cursors and closing brace.
func appendPageFields(dst []byte, page *leaderboard.Page) []byte {
	dst = append(appendPeriod(append(dst, '{'), &page.Period, page.Total), `,"entries":[`...)
	for i := range page.Entries {
		dst = append(page.Entries[i].AppendFields(appendObjectStart(dst, i)), '}')
	}
	return append(dst, ']')
}

func (a boardAPI) getStanding(x *exchange) error {
	q, err := x.parseBoardQuery(1)
	if err != nil {
		return err
	}
	standing, err := a.boards.GetStanding(x.ctx, x.getPathParam("board"), x.getPathParam("player"), q)
	if err != nil {
		return err
	}
	b := appendInt(standing.AppendFields(append(x.getBuffer(), '{')), `,"total":`, standing.Total)
	b = strconv.AppendFloat(append(b, `,"percentile":`...), standing.Percentile, 'f', -1, 64)
	return x.sendJSON(http.StatusOK, append(append(append(b, `,"period":"`...), standing.Period...), `"}`...))
}

func (a boardAPI) rankFriends(x *exchange) error {
	var body struct {
		Players []string `json:"players" validate:"required"`
	}
	q, err := x.parseBoardQuery(1)
	if err = cmp.Or(err, x.decodeAndValidateBody(&body)); err != nil {
		return err
	}
	if err := x.memory.Grow(estimatePageSize(len(body.Players), q.Profiles)); err != nil {
		return err
	}
	group, err := a.boards.RankFriends(x.ctx, x.getPathParam("board"), body.Players, q)
	if err != nil {
		return err
	}
	b := append(appendPeriod(append(x.getBuffer(), '{'), &group.Period, group.Total), `,"entries":[`...)
	for i := range group.Entries {
		friend := &group.Entries[i]
		b = append(appendInt(friend.AppendFields(appendObjectStart(b, i)), `,"friend_rank":`, friend.FriendRank), '}')
	}
	b = append(b, `],"missing":[`...)
	for i, player := range group.Missing {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendString(b, player)
	}
	return x.sendJSON(http.StatusOK, append(b, "]}"...))
}

func (a boardAPI) getRankOfScore(x *exchange) error {
	text := strings.Trim(x.getQueryParam("score"), "[]")
	if text == "" {
		return apierror.ErrInvalidRequest.Errorf("score: is required, as in ?score=120, or ?score=120,61.5 with two columns")
	}
	score, err := leaderboard.ParseScore(strings.Split(strings.ReplaceAll(text, ", ", ","), ",")...)
	if err != nil {
		return fmt.Errorf("score: %w", err)
	}
	preview, err := a.boards.PreviewRank(x.ctx, x.getPathParam("board"), score, leaderboard.Query{Period: x.getQueryParam("period")})
	if err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, &preview)
}

func (a boardAPI) watchBoard(x *exchange) error {
	q, err := x.parseBoardQuery(leaderboard.DefaultPageSize)
	if err != nil {
		return err
	}
	return a.server.sendEvents(x, func(ctx context.Context, send func(event string, data []byte) error) error {
		var data []byte
		for page, err := range a.boards.WatchPage(ctx, x.getPathParam("board"), q) {
			if err != nil && data != nil && getErrorStatus(err) < http.StatusInternalServerError {
				return send("end", appendProblem(nil, err))
			}
			if err == nil {
				data = append(appendPageFields(data[:0], &page), '}')
				err = send("", data)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (a boardAPI) exportBoard(x *exchange) error {
	board, format := x.getPathParam("board"), leaderboard.Format(strings.ToLower(cmp.Or(x.getQueryParam("format"), "csv")))
	contentType := "text/csv; charset=utf-8"
	if format == leaderboard.JSONL {
		contentType = "application/jsonl"
	}
	top, err := a.boards.Page(x.ctx, board, leaderboard.Query{Period: x.getQueryParam("period"), Limit: 1})
	if err != nil {
		return err
	}
	memory := a.server.opts.BufferBudget.NewRequestAccount(0)
	defer memory.Release()
	if err := memory.Resize(estimateExportSize(top.Total)); err != nil {
		return err
	}
	return x.sendStream(contentType, func(w io.Writer) error {
		disposition := mime.FormatMediaType("attachment", map[string]string{"filename": board + "." + string(format)})
		x.SetHeader("Content-Disposition", disposition)
		err := a.boards.ExportScores(x.ctx, w, board, x.getQueryParam("period"), format)
		if err != nil && x.status == 0 {
			x.SetHeader("Content-Disposition", "inline") // A problem response is not a download.
		}
		return err
	})
}

// appendCursor appends null for no cursor. A cursor needs no escaping.
func appendCursor(dst []byte, prefix, cursor string) []byte {
	if dst = append(dst, prefix...); cursor == "" {
		return append(dst, "null"...)
	}
	return append(append(append(dst, '"'), cursor...), '"')
}
