package leaderboard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/validation"
	"github.com/tollboard/tollboard/leaderboard/lua"
	"github.com/tollboard/tollboard/store"
)

// MaxBatchSize is the maximum number of posts in one [Service.PostBatch].
const MaxBatchSize = 1000

// Post is a score submission.
type Post struct {
	Player string `validate:"required,max_bytes=512,utf8"`
	Score  Score
	// Metadata is JSON that describes the score. It is stored, or if empty
	// cleared, only where the post changes the player's score.
	// Its size limit applies after whitespace is removed.
	Metadata string `validate:"max_bytes=2048"`
	// RequestID makes the post idempotent for 24 hours: it applies once, and each retry
	// returns the first outcomes, or [ErrRequestIDReused] if the player was erased.
	RequestID string `json:"request_id" validate:"max_bytes=512"`
	// Period, if set, makes the post fail with [ErrPeriodClosed] unless that period is open.
	Period string
}

// Outcome is a player's score and rank in one period after a post.
type Outcome struct {
	Period         string
	Score          Score
	Rank, Position int
	// PreviousRank is 0 for a player who had no score.
	PreviousRank int
	Changed      bool
	Total        int
}

// Post atomically applies a post to all open periods of a board, and returns one outcome
// for each, in the order of the definition. It returns [ErrInvalidRequest],
// [ErrBoardNotFound], [ErrPlayerBanned], [ErrPeriodClosed] or [ErrRequestIDReused] without
// changing anything.
func (s *Service) Post(ctx context.Context, board string, post Post) (outcomes []Outcome, err error) {
	if err := s.preparePost(&post); err != nil {
		return nil, err
	}
	err = s.withCachedBoard(ctx, board, func(cached *cachedBoard) error {
		buffer := argBufferPool.Get().(*argBuffer)
		defer argBufferPool.Put(buffer)
		call, err := cached.buildPostCall(buffer[:], &post)
		if err != nil {
			return err
		}
		response, err := convertNullToStale(s.store.Run(ctx, call))
		if err == nil {
			outcomes, err = s.parseOutcomes(ctx, cached, &post, call, response)
		}
		return err
	})
	if err == nil {
		s.posts.Add(1)
	}
	return outcomes, err
}

// BatchResult is the result of one post in a batch.
type BatchResult struct {
	Outcomes []Outcome
	// Err is an error that depends on stored data: a sum out of bounds, a reused request id,
	// or a store failure.
	Err error
}

// PostBatch applies posts in order, sharing fsyncs and round trips. If any is
// invalid, none is applied.
func (s *Service) PostBatch(ctx context.Context, board string, posts []Post) ([]BatchResult, error) {
	if !batchRule.AcceptsInt(int64(len(posts))) {
		return nil, validation.ValidateStruct(scoreBatch{posts})
	}
	posts = slices.Clone(posts)
	results := make([]BatchResult, len(posts))
	pending := make([]int, len(posts))
	for i := range posts {
		if err := s.preparePost(&posts[i]); err != nil {
			return nil, fmt.Errorf("scores[%d].%w", i, err)
		}
		pending[i] = i
	}
	err := s.withCachedBoard(ctx, board, func(cached *cachedBoard) (err error) {
		calls := make([]store.Call, len(pending))
		for n, i := range pending {
			if calls[n], err = cached.buildPostCall(nil, &posts[i]); err != nil {
				return fmt.Errorf("scores[%d].%w", i, err)
			}
		}
		var stale []int
		for n, result := range s.runBatch(ctx, calls, len(cached.openPeriods)) {
			i := pending[n]
			response, err := convertNullToStale(result.Value, result.Err)
			if errors.Is(err, errStale) {
				stale = append(stale, i)
			} else if results[i].Err = err; err == nil {
				results[i].Outcomes, results[i].Err = s.parseOutcomes(ctx, cached, &posts[i], calls[n], response)
			}
		}
		if pending = stale; len(pending) > 0 {
			return errStale
		}
		return nil
	})
	if len(pending) == len(posts) {
		return nil, err
	}
	for _, i := range pending { // The board changed during the batch, and rejected the rest.
		results[i].Err = err
	}
	applied := 0
	for _, result := range results {
		if result.Err == nil {
			applied++
		}
	}
	if err := results[0].Err; applied == 0 && (errors.Is(err, store.ErrUnavailable) || errors.Is(err, apierror.Full)) {
		return nil, err
	}
	s.posts.Add(uint64(applied))
	return results, nil
}

// preparePost normalizes a post, and rejects it if its player is banned.
func (s *Service) preparePost(post *Post) error {
	if err := post.validateAndNormalize(); err != nil {
		return err
	}
	if s.isBanned(post.Player) {
		return ErrPlayerBanned.Errorf("player: %q is banned", post.Player)
	}
	return nil
}

func (cached *cachedBoard) buildPostCall(buffer []string, post *Post) (store.Call, error) {
	operator := string(cached.Definition.Operator)
	score, err := cached.codec.encodeScore(post.Score, cached.Definition.Operator != Add)
	if err != nil {
		return store.Call{}, err
	}
	if post.Period != "" {
		switch p, err := cached.resolvePeriod(post.Period); {
		case errors.Is(err, ErrInvalidRequest):
			return store.Call{}, err
		case err == nil && !p.Closed:
		case post.RequestID == "":
			return store.Call{}, newPeriodClosedError(post)
		default:
			operator = "replay" // The first attempt may have preceded the period's end.
		}
	}
	if post.RequestID == "" {
		return cached.buildCall(buffer, lua.Post, cached.openKeys, operator, post.Player, score, post.Metadata, cached.addBounds), nil
	}
	keys := append(slices.Clip(cached.openKeys), cached.getIdempotencyKey(computeDigest(post.RequestID)), getRepliesKey(cached.board, post.Player), getRepliesMarkerKey(cached.board))
	replyPrefix := computeDigest(post.Player, post.Metadata, post.Period, score) + strings.Join(cached.openIDs, " ") + "\n"
	return cached.buildCall(buffer, lua.Post, keys, operator, post.Player, score, post.Metadata, cached.addBounds, replyPrefix, computeDigest(cached.id, post.RequestID)), nil
}

func newPeriodClosedError(post *Post) error {
	return ErrPeriodClosed.Errorf("period: %s is not open", post.Period)
}

// parseOutcomes reads the post script's response to a call.
func (s *Service) parseOutcomes(ctx context.Context, cached *cachedBoard, post *Post, call store.Call, response reply.Value) (_ []Outcome, err error) {
	if response.Kind == reply.KindInt { // 0 for nothing to replay, or the column whose sum is out of bounds
		if response.Int == 0 {
			return nil, newPeriodClosedError(post)
		}
		c := &cached.codec[response.Int-1]
		return nil, ErrInvalidRequest.Errorf("%s: the sum must be %s", c.Name, c.describeBounds())
	}

	packed, periods := response.Text, cached.openIDs
	if post.RequestID != "" {
		postDigest := call.Args[len(call.Args)-2][:digestLength] // the start of buildPostCall's replyPrefix
		if periods, packed, err = s.parseStoredReply(ctx, cached, post, postDigest, response); err != nil {
			return nil, err
		}
	}
	const changedOffset, scoreOffset = 16, 17
	outcomes := make([]Outcome, len(periods))
	for i, id := range periods {
		outcomes[i] = Outcome{
			Period:       id,
			Score:        cached.codec.decodeScore(packed[scoreOffset:]),
			Rank:         decodeCounter(packed, 0),
			Position:     decodeCounter(packed, 1),
			PreviousRank: decodeCounter(packed, 2),
			Total:        decodeCounter(packed, 3),
			Changed:      packed[changedOffset] == 1,
		}
		packed = packed[scoreOffset+cached.codec.getScoreWidth():]
	}
	return outcomes, nil
}
