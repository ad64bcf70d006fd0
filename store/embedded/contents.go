package embedded

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

// Contents is a backup loaded into memory.
type Contents struct {
	space *keyspace.Keyspace
}

// LoadBackup reads and verifies a complete backup; name is used in errors.
func LoadBackup(name string, backup io.Reader) (*Contents, error) {
	space := newKeyspace()
	if err := journal.ReadBackup(name, backup, space.Replay); err != nil {
		return nil, err
	}
	return &Contents{space}, nil
}

// CopyTo copies the contents to Valkey or Redis, where the service's keys share
// database 0 with the users'. It fails before any write if a required database holds
// keys. It calls progress with the written and total member counts.
func (c *Contents) CopyTo(ctx context.Context, target store.Data, progress func(done, total int64)) error {
	out := &copier{ctx: ctx, target: target, progress: progress}
	requiredDatabases := [keyspace.Databases]bool{0: true}
	err := c.space.Export(func(item keyspace.Item) error {
		if !item.IsServiceKey && item.DB == 0 && strings.HasPrefix(item.Name, store.Prefix) {
			return fmt.Errorf("the key %q would clash with the service's own, which start with %q: rename it and back up again", item.Name, store.Prefix)
		}
		requiredDatabases[item.DB] = true
		out.total += int64(item.Len)
		return nil
	})
	for db := 0; db < len(requiredDatabases) && err == nil; db++ {
		if requiredDatabases[db] {
			err = out.requireEmpty(db)
		}
	}
	if err != nil {
		return err
	}
	if err = c.space.Export(out.copyItem); err == nil {
		err = out.flushCommands()
	}
	if err != nil {
		return fmt.Errorf("the store holds part of the backup, so empty it before trying again: %w", err)
	}
	return nil
}

// A copier writes keys as commands, in batches of about copyBytes.
type copier struct {
	ctx         context.Context
	target      store.Data
	progress    func(done, total int64)
	done, total int64

	db       int
	commands [][]string
	bytes    int
}

const copyBytes = 256 << 10

var fillCommands = map[keyspace.Type]string{
	keyspace.String: "SET", keyspace.List: "RPUSH", keyspace.Set: "SADD", keyspace.SortedSet: "ZADD", keyspace.Hash: "HSET",
}

func (c *copier) requireEmpty(db int) error {
	replies, err := c.runCommands(db, [][]string{{"DBSIZE"}})
	if err == nil && replies[0].Int > 0 {
		err = journal.ErrNotEmpty
	}
	if err != nil {
		return fmt.Errorf("the store's database %d: %w", db, err)
	}
	return nil
}

func (c *copier) copyItem(item keyspace.Item) error {
	if item.DB != c.db {
		if err := c.flushCommands(); err != nil {
			return err
		}
		c.db = item.DB
	}
	var args []string
	appendCommand := func() {
		if len(args) > 0 {
			c.commands = append(c.commands, append([]string{fillCommands[item.Type], item.Name}, args...))
			c.bytes, args = c.bytes+len(item.Name), args[:0]
		}
	}
	for member := range item.Members {
		switch item.Type {
		case keyspace.Hash:
			args = append(args, member.Text, member.Value)
		case keyspace.SortedSet:
			args = append(args, strconv.FormatFloat(member.Score, 'g', -1, 64), member.Text)
		default:
			args = append(args, member.Text)
		}
		const framing = 32
		c.done++
		if c.bytes += framing + len(member.Text) + len(member.Value); c.bytes > copyBytes {
			appendCommand()
			if err := c.flushCommands(); err != nil {
				return err
			}
		}
	}
	if appendCommand(); item.ExpireAt != 0 {
		c.commands = append(c.commands, []string{"PEXPIREAT", item.Name, strconv.FormatInt(item.ExpireAt, 10)})
	}
	return nil
}

func (c *copier) flushCommands() error {
	if len(c.commands) == 0 {
		return nil
	}
	if _, err := c.runCommands(c.db, c.commands); err != nil {
		return err
	}
	c.commands, c.bytes = nil, 0
	c.progress(c.done, c.total)
	return nil
}

// runCommands returns an error if any command fails.
func (c *copier) runCommands(db int, commands [][]string) ([]reply.Value, error) {
	replies, err := c.target.Do(c.ctx, store.Batch{DB: db, Commands: commands, Admin: true})
	for i := 0; i < len(replies) && err == nil; i++ {
		err = replies[i].Err()
	}
	return replies, err
}
