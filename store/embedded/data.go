package embedded

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/store"
)

// maxBatchReplies bounds the replies to one batch, which are held together and
// then rendered, at several times their size.
const maxBatchReplies = 64 << 20

// Do implements [store.Data].
func (s *Store) Do(_ context.Context, batch store.Batch) (replies []reply.Value, err error) {
	if batch.DB < 0 || batch.DB >= keyspace.Databases {
		return nil, apierror.ErrInvalidRequest.Errorf("db: must be from 0 to %d, got %d", keyspace.Databases-1, batch.DB)
	}
	client := engine.Client{DB: batch.DB, ReadOnly: batch.ReadOnly}
	if !batch.Admin {
		client.Authorize = func(string) engine.Role { return engine.RoleData }
	}
	c := &batchSession{builder: reply.Builder{Limit: maxBatchReplies, Reserve: batch.ReserveReplies}}
	c.session = s.engine.NewSession(&c.builder, client)
	defer c.session.Close()

	if batch.Atomic {
		if replies, err = s.doAtomically(c, batch.Commands); err != nil && !errors.Is(err, reply.ErrTooLarge) {
			return nil, err // Nothing ran, so there is nothing to wait for.
		}
	} else {
		replies = make([]reply.Value, len(batch.Commands))
		for i, args := range batch.Commands {
			replies[i] = s.doOne(c, args)
		}
	}
	if err := c.session.WaitDurable(); err != nil {
		return nil, newNotDurableError(err)
	}
	return replies, err
}

// batchSession is a session whose replies are collected as values.
type batchSession struct {
	session *engine.Session
	builder reply.Builder
}

func (c *batchSession) runCommand(args ...string) reply.Value {
	c.session.Do(args)
	return c.builder.Take()
}

func (s *Store) doOne(c *batchSession, args []string) reply.Value {
	if len(args) == 0 {
		return reply.Value{Kind: reply.KindError, Text: "ERR empty command"}
	} else if c.builder.IsFull() {
		return reply.Value{Kind: reply.KindError, Text: "ERR not run: the replies before it are too large"}
	}
	if command := s.engine.LookupCommand(args[0]); command != nil {
		flags := command.Flags
		if sub := command.ResolveSubcommand(args); sub != nil {
			flags |= sub.Flags
		}
		if flags.Has(engine.Blocking | engine.Connection) {
			return reply.Value{Kind: reply.KindError, Text: store.NewConnectionRequiredError(command.Name).Error()}
		}
	}
	return c.runCommand(args...)
}

func (s *Store) doAtomically(c *batchSession, commands [][]string) ([]reply.Value, error) {
	c.runCommand("multi")
	for _, args := range commands {
		if err := s.doOne(c, args).Err(); err != nil {
			return nil, err
		}
	}
	result := c.runCommand("exec")
	return result.Items, result.Err()
}

// Scan implements [store.Data].
func (s *Store) Scan(ctx context.Context, query store.ScanQuery) (keys []string, next string, err error) {
	args := []string{"scan", cmp.Or(query.Cursor, "0"), "match", cmp.Or(query.Match, "*"), "count", strconv.Itoa(max(query.Count, 1))}
	if query.Type != "" {
		args = append(args, "type", query.Type)
	}
	replies, err := s.Do(ctx, store.Batch{DB: query.DB, Commands: [][]string{args}, ReserveReplies: query.ReserveReplies})
	if err != nil {
		return nil, "", err
	} else if err := replies[0].Err(); errors.Is(err, reply.ErrTooLarge) {
		return nil, "", apierror.ErrInvalidRequest.Errorf("limit: a page of %d keys exceeds the maximum reply size; use a lower limit", query.Count)
	} else if err != nil {
		return nil, "", apierror.ErrInvalidRequest.Errorf("cursor: must be an unmodified next_cursor, got %.100q", query.Cursor)
	}
	page := replies[0].Items
	for _, key := range page[1].Items {
		keys = append(keys, key.Text)
	}
	if next = page[0].Text; next == "0" {
		next = ""
	}
	return keys, next, nil
}
