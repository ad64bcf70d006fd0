package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"net/http"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/leaderboard"
)

type postBody struct {
	Player    string            `json:"player"`
	Score     leaderboard.Score `json:"score"`
	Metadata  jsontext.Value    `json:"metadata"`
	RequestID string            `json:"request_id"`
	Period    string            `json:"period"`
}

func (b *postBody) toPost() leaderboard.Post {
	return leaderboard.Post{Player: b.Player, Score: b.Score, Metadata: string(b.Metadata), RequestID: b.RequestID, Period: b.Period}
}

func (a boardAPI) postScore(x *exchange) error {
	var body postBody
	if err := x.decodeBody(&body); err != nil {
		return err
	}
	key := x.getIdempotencyKey()
	if body.RequestID = cmp.Or(body.RequestID, key); key != "" && key != body.RequestID {
		return apierror.ErrInvalidRequest.Errorf("request_id: must be omitted or equal the Idempotency-Key header %.100q, got %.100q", key, body.RequestID)
	}
	outcomes, err := a.boards.Post(x.ctx, x.getPathParam("board"), body.toPost())
	if err != nil {
		return err
	}
	return x.sendJSON(http.StatusOK, appendPostResponse(x.getBuffer(), body.Player, outcomes))
}

func (a boardAPI) postScoreBatch(x *exchange) error {
	var body struct {
		Scores []postBody `json:"scores"`
	}
	body.Scores = make([]postBody, 0, x.estimateBatchLength())
	if err := x.decodeBody(&body); err != nil {
		return err
	}
	key := x.getIdempotencyKey()
	posts := make([]leaderboard.Post, len(body.Scores))
	for i := range posts {
		if posts[i] = body.Scores[i].toPost(); key != "" && posts[i].RequestID == "" {
			posts[i].RequestID = string(appendInt([]byte(key), "/", i))
		}
	}
	results, err := a.boards.PostBatch(x.ctx, x.getPathParam("board"), posts)
	if err != nil {
		return err
	}
	b := append(x.getBuffer(), `{"results":[`...)
	for i, result := range results {
		if i > 0 {
			b = append(b, ',')
		}
		if result.Err == nil {
			b = appendPostResponse(b, posts[i].Player, result.Outcomes)
			continue
		}
		if isUnexpected(result.Err) {
			return result.Err
		}
		b = appendString(append(b, `{"player":`...), posts[i].Player)
		b = append(appendProblem(append(b, `,"error":`...), result.Err), '}')
	}
	return x.sendJSON(http.StatusOK, append(b, "]}"...))
}

func appendPostResponse(dst []byte, player string, outcomes []leaderboard.Outcome) []byte {
	dst = appendString(append(dst, `{"player":`...), player)
	dst = appendPostOutcome(append(dst, ','), &outcomes[0])
	if len(outcomes) > 1 {
		dst = append(dst, `,"periods":[`...)
		for i := range outcomes {
			dst = append(appendPostOutcome(appendObjectStart(dst, i), &outcomes[i]), '}')
		}
		dst = append(dst, ']')
	}
	return append(dst, '}')
}

func appendPostOutcome(dst []byte, o *leaderboard.Outcome) []byte {
	dst = o.Score.Append(append(dst, `"score":`...))
	dst = appendInt(appendInt(dst, `,"rank":`, o.Rank), `,"position":`, o.Position)
	if o.PreviousRank == 0 {
		dst = append(dst, `,"previous_rank":null`...)
	} else {
		dst = appendInt(dst, `,"previous_rank":`, o.PreviousRank)
	}
	dst = appendInt(appendBool(dst, `,"changed":`, o.Changed), `,"total":`, o.Total)
	return append(append(append(dst, `,"period":"`...), o.Period...), '"')
}

func (a boardAPI) deleteScore(x *exchange) error {
	period := x.getQueryParam("period")
	if period == "" && x.rawQuery != "" { // An unset variable must not widen a deletion.
		return apierror.ErrInvalidRequest.Errorf("period: is empty: omit it to delete the score in every period")
	}
	_, err := a.boards.RemoveScore(x.ctx, x.getPathParam("board"), x.getPathParam("player"), period)
	return x.sendNoContent(err)
}

func (a boardAPI) importFile(x *exchange) error {
	if err := x.memory.Grow(estimateImportSize(x.body)); err != nil {
		return err
	}
	report, err := a.boards.ImportScores(x.ctx, x.getPathParam("board"), x.getQueryParam("period"), bytes.NewReader(x.body))
	if err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, report)
}
