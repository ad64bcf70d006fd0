package leaderboard

import (
	"context"
	"slices"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

// commandSource runs the command ARGV[1] on one key. A single command holds no
// leaderboard rule, so it is not in package lua.
const commandSource = "return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))"

var (
	readCommandScript   = store.NewScript("leaderboard/command", "#!lua flags=no-writes", commandSource)
	writeCommandScript  = store.NewScript("leaderboard/command", "#!lua", commandSource)
	deleteCommandScript = store.NewScript("leaderboard/command", "#!lua flags=allow-oom", commandSource)
)

func (s *Service) runScript(ctx context.Context, script *store.Script, keys []string, args ...string) (reply.Value, error) {
	return s.store.Run(ctx, store.Call{Script: script, Keys: keys, Args: args})
}

// runCommand runs one command on one key. Its key is left out of args.
func (s *Service) runCommand(ctx context.Context, script *store.Script, key string, args ...string) (reply.Value, error) {
	return s.runScript(ctx, script, []string{key}, args...)
}

// readStrings runs a command that reads a list of strings.
func (s *Service) readStrings(ctx context.Context, key string, args ...string) ([]string, error) {
	response, err := s.runCommand(ctx, readCommandScript, key, args...)
	return getStrings(response), err
}

// listMembers returns the sorted members of a set of any size, read in bounded
// calls. It does not wait for fsync.
func (s *Service) listMembers(ctx context.Context, key string) (members []string, err error) {
	for cursor := "0"; ; {
		page, err := s.store.Run(ctx, store.Call{Script: readCommandScript, Keys: []string{key}, Args: []string{"SSCAN", cursor, "COUNT", "1000"}, NoSync: true})
		if err != nil {
			return nil, err
		}
		if members, cursor = append(members, getStrings(page.Items[1])...), page.Items[0].Text; cursor == "0" {
			slices.Sort(members)
			return slices.Compact(members), nil
		}
	}
}

func getStrings(list reply.Value) []string {
	all := make([]string, len(list.Items))
	for i, item := range list.Items {
		all[i] = item.Text
	}
	return all
}
