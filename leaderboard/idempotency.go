package leaderboard

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/leaderboard/lua"
)

// A post with a request id is stored in two parts. The idempotency record,
// keyed by the request id, holds only a sequence number in the player's reply
// list. That list holds the reply: the digest of the post, the ids of its
// periods, a line feed and the outcomes. An erasure unlinks the list; the
// record stays, so that a late retry cannot store the player again.
//
// An inline record, as the first release wrote them, holds the reply itself and
// does not identify its player.

const digestLength = 22

func computeDigest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, fieldTerminator)))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:digestLength]
}

func newRequestIDError(post *Post) error {
	return ErrRequestIDReused.Errorf("request_id: %q was used for another post, or its player was erased; use a new request_id", post.RequestID)
}

// parseStoredReply validates the post script's reply to a post with a request
// id, and returns its period ids and packed outcomes.
func (s *Service) parseStoredReply(ctx context.Context, cached *cachedBoard, post *Post, postDigest string, response reply.Value) (periodIDs []string, outcomes string, err error) {
	text, inline := response.Text, response.Kind == reply.KindArray
	if inline {
		text = response.Items[0].Text
	}
	text, matches := strings.CutPrefix(text, postDigest)
	if !matches {
		return nil, "", newRequestIDError(post)
	}
	ids, outcomes, _ := strings.Cut(text, "\n")
	if periodIDs = strings.Fields(ids); inline {
		err = s.checkInlineRecord(ctx, cached, post, periodIDs)
	}
	return periodIDs, outcomes, err
}

// checkInlineRecord returns an error, and removes the stored reply, if the
// post's player may have been erased since the record was written.
func (s *Service) checkInlineRecord(ctx context.Context, cached *cachedBoard, post *Post, periodIDs []string) error {
	erasureTime, err := s.runCommand(ctx, readCommandScript, erasureTimeKey, "GET")
	if err != nil {
		return err
	}
	keys := []string{cached.getIdempotencyKey(computeDigest(post.RequestID))}
	for _, id := range periodIDs {
		keys = append(keys, cached.getPlayersKey(id))
	}
	valid, err := s.runScript(ctx, lua.CheckInlineRecord, keys, post.Player, erasureTime.Text)
	if err == nil && valid.Int == 0 {
		return newRequestIDError(post)
	}
	return err
}
