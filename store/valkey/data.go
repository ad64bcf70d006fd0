package valkey

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/store"
)

const databases = 16

// Do implements [store.Data]. Databases are counted from the one in the URL.
func (s *Store) Do(ctx context.Context, batch store.Batch) ([]reply.Value, error) {
	key, err := s.getUserConnKey(batch.DB)
	if err != nil {
		return nil, err
	}
	table, err := s.loadCommandTable(ctx)
	if err != nil {
		return nil, err
	}
	steps := make([]batchCommand, len(batch.Commands))
	for i, args := range batch.Commands {
		steps[i] = prepareCommand(table, batch, args)
	}
	if err := s.adaptScripts(ctx, steps); err != nil {
		return nil, err
	}
	if batch.Atomic {
		return s.runTransaction(ctx, key, steps)
	}
	return s.runPipeline(ctx, key, steps)
}

func (s *Store) getUserConnKey(db int) (connKey, error) {
	if last := max(0, databases-1-s.settings.db); db < 0 || db > last {
		return connKey{}, apierror.ErrInvalidRequest.Errorf("db: must be from 0 to %d, got %d", last, db)
	}
	if db > 0 && s.mode == Cluster {
		return connKey{}, apierror.ErrInvalidRequest.Errorf("db: a cluster has only database 0, got %d", db)
	}
	return connKey{forUserCommands: true, db: db}, nil
}

// batchCommand is one of a batch's commands.
type batchCommand struct {
	commandSpec
	args      []string
	rejection string
	// transformReply, if set, reverses in the reply a change that was made to args.
	transformReply func(reply.Value) reply.Value
}

func (s batchCommand) restoreReply(v reply.Value) reply.Value {
	if s.transformReply == nil || v.Kind == reply.KindError {
		return v
	}
	return s.transformReply(v)
}

func prepareCommand(table commandTable, batch store.Batch, args []string) batchCommand {
	if len(args) == 0 {
		return batchCommand{rejection: "ERR empty command"}
	}
	c, known := table.findCommand(args)
	if !known {
		return batchCommand{rejection: fmt.Sprintf("ERR unknown command '%.128s'", args[0])}
	}
	if batch.ReadOnly && (c.name == "eval" || c.name == "evalsha") {
		c = table[c.name+"_ro"]
		args = append([]string{c.name}, args[1:]...)
	}
	admitted := batchCommand{commandSpec: c, args: args, rejection: c.getRejection(batch)}
	if c.name == "config|get" {
		admitted.transformReply = redactPasswords
	}
	return admitted
}

// redactPasswords clears requirepass, masterauth and similar settings in a reply to
// CONFIG GET. They would give a token's holder permanent access to the store.
func redactPasswords(settings reply.Value) reply.Value {
	for i := 1; i < len(settings.Items); i += 2 {
		if name := strings.ToLower(settings.Items[i-1].Text); strings.HasSuffix(name, "pass") || strings.HasSuffix(name, "auth") {
			settings.Items[i].Text = ""
		}
	}
	return settings
}

func (s *Store) runPipeline(ctx context.Context, key connKey, steps []batchCommand) ([]reply.Value, error) {
	var requests []*request
	ends := make([]int, len(steps))
	for i := range steps {
		requests = append(requests, s.buildRequests(&steps[i])...)
		ends[i] = len(requests)
	}
	s.executeRequests(ctx, key, requests)

	replies, first := make([]reply.Value, len(steps)), 0
	for i, step := range steps {
		replies[i] = reply.Value{Kind: reply.KindError, Text: step.rejection}
		for part, req := range requests[first:ends[i]] {
			if req.err != nil {
				return nil, req.err
			}
			if part == 0 {
				replies[i] = step.restoreReply(req.value)
			} else {
				replies[i] = step.mergeReplies(replies[i], req.value)
			}
		}
		first = ends[i]
	}
	return replies, nil
}

// buildRequests returns one request for each primary that the command applies to.
func (s *Store) buildRequests(step *batchCommand) []*request {
	if step.rejection != "" {
		return nil
	}
	newRequest := func(target *node, slot int) *request {
		return &request{commands: []command{newCommand(step.args...)}, durable: step.mayWrite(), target: target, slot: slot}
	}
	if key, ok := step.findFirstKey(step.args); ok || s.mode != Cluster {
		req := newRequest(nil, s.Slot(key))
		req.key = key
		return []*request{req}
	}
	nodes := s.topology.Load().nodes
	switch {
	case step.spansCluster():
		var requests []*request
		for _, n := range nodes {
			requests = append(requests, newRequest(n, 0))
		}
		return requests
	case step.name == "scan":
		target := step.routeScan(nodes)
		return []*request{newRequest(target, 0)}
	default:
		return []*request{newRequest(nil, 0)}
	}
}

func (s *Store) runTransaction(ctx context.Context, key connKey, steps []batchCommand) ([]reply.Value, error) {
	req, hasSlot := &request{commands: []command{newCommand("MULTI")}}, false
	for _, step := range steps {
		if step.rejection != "" {
			return nil, reply.Error(step.rejection)
		}
		if s.mode == Cluster && (step.spansCluster() || step.name == "scan") {
			return nil, reply.Error("ERR " + strings.ToUpper(step.getContainerName()) + " concerns the whole cluster, so it cannot be part of a transaction")
		}
		if key, ok := step.findFirstKey(step.args); ok {
			if hasSlot && s.Slot(key) != req.slot {
				return nil, reply.Error("CROSSSLOT Keys in request don't hash to the same slot")
			}
			req.key, req.slot, hasSlot = key, s.Slot(key), true
		}
		req.durable = req.durable || step.mayWrite()
		req.commands = append(req.commands, newCommand(step.args...))
	}
	req.commands = append(req.commands, newCommand("EXEC"))
	s.executeRequests(ctx, key, []*request{req})
	if err := cmp.Or(req.err, req.value.Err()); err != nil {
		return nil, err
	}
	for i, value := range req.value.Items {
		req.value.Items[i] = steps[i].restoreReply(value)
	}
	return req.value.Items, nil
}

// Scan implements [store.Data]. It leaves out the service's own keys.
func (s *Store) Scan(ctx context.Context, query store.ScanQuery) (keys []string, next string, err error) {
	cursor := cmp.Or(query.Cursor, "0")
	if _, err := strconv.ParseUint(cursor, 10, 64); err != nil {
		return nil, "", apierror.ErrInvalidRequest.Errorf("cursor: must be an unmodified next_cursor, got %.100q", cursor)
	}
	args := []string{"SCAN", cursor, "MATCH", cmp.Or(query.Match, "*"), "COUNT", strconv.Itoa(cmp.Or(query.Count, 10))}
	if query.Type != "" {
		args = append(args, "TYPE", query.Type)
	}
	replies, err := s.Do(ctx, store.Batch{DB: query.DB, Commands: [][]string{args}})
	if err != nil {
		return nil, "", err
	}
	if err := replies[0].Err(); err != nil {
		return nil, "", err
	}
	for _, key := range replies[0].Items[1].Items {
		if query.DB > 0 || !strings.HasPrefix(key.Text, store.Prefix) {
			keys = append(keys, key.Text)
		}
	}
	if next = replies[0].Items[0].Text; next == "0" {
		next = ""
	}
	return keys, next, nil
}
