package valkey

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

// Upstash's limiter declares a script flag that Valkey rejects. Such a script is sent
// without the flag, which changes its hash. An alias, stored in the server for all
// nodes, maps the original hash to the new one.
const (
	upstashFlag = "allow-key-locking"
	aliasTTL    = "2592000" // 30 days. A miss is only a NOSCRIPT.
	maxAliases  = 4096
)

// adaptScripts rewrites the steps that send or name a script with that flag.
func (s *Store) adaptScripts(ctx context.Context, steps []batchCommand) error {
	for i := range steps {
		step := &steps[i]
		if step.rejection != "" {
			continue
		}
		var err error
		switch step.name {
		case "eval", "eval_ro":
			_, err = s.adaptSource(ctx, step, 1)
		case "script|load":
			var sha string
			if sha, err = s.adaptSource(ctx, step, 2); sha != "" {
				step.transformReply = func(reply.Value) reply.Value { return reply.Value{Kind: reply.KindBulk, Text: sha} }
			}
		case "evalsha", "evalsha_ro":
			err = s.adaptHashes(ctx, step, 1, 2)
		case "script|exists":
			err = s.adaptHashes(ctx, step, 2, len(step.args))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// adaptSource removes the flag from the script at argument index at. If the flag was
// present, it returns the hash of the original script.
func (s *Store) adaptSource(ctx context.Context, step *batchCommand, at int) (string, error) {
	if at >= len(step.args) {
		return "", nil
	}
	source := step.args[at]
	adapted := dropFlag(source)
	if adapted == source {
		return "", nil
	}
	step.args = slices.Clone(step.args)
	step.args[at] = adapted

	known, actual := hashScript(source), hashScript(adapted)
	s.rememberAlias(known, actual)
	_, err := s.aliasCommand(ctx, "SET", known, actual, "EX", aliasTTL)
	return known, err
}

func (s *Store) adaptHashes(ctx context.Context, step *batchCommand, from, to int) error {
	step.args = slices.Clone(step.args)
	for i := from; i < min(to, len(step.args)); i++ {
		known := strings.ToLower(step.args[i])
		if len(known) != 2*sha1.Size {
			continue
		}
		s.mu.Lock()
		actual, ok := s.aliases[known]
		s.mu.Unlock()
		if !ok {
			stored, err := s.aliasCommand(ctx, "GET", known)
			if err != nil {
				return err
			}
			if actual = known; stored.Kind == reply.KindBulk {
				actual = stored.Text
				s.rememberAlias(known, actual)
			} else {
				// Once the server has accepted the hash, it needs no further look-ups.
				step.transformReply = func(v reply.Value) reply.Value {
					if step.name != "script|exists" {
						s.rememberAlias(known, known)
					}
					return v
				}
			}
		}
		step.args[i] = actual
	}
	return nil
}

func (s *Store) aliasCommand(ctx context.Context, name, hash string, args ...string) (reply.Value, error) {
	key := store.Key("alias", hash)
	req := &request{commands: []command{{head: []string{name, key}, args: args}}, key: key, slot: s.Slot(key)}
	s.executeRequests(ctx, connKey{forUserCommands: true}, []*request{req})
	return req.value, req.err
}

func (s *Store) rememberAlias(known, actual string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.aliases == nil || len(s.aliases) >= maxAliases {
		s.aliases = map[string]string{}
	}
	s.aliases[known] = actual
}

func dropFlag(source string) string {
	shebang, _, _ := strings.Cut(source, "\n")
	if !strings.HasPrefix(shebang, "#!") || !strings.Contains(shebang, upstashFlag) {
		return source
	}
	fields := strings.Fields(shebang)
	for i, field := range fields {
		if list, ok := strings.CutPrefix(field, "flags="); ok {
			flags := slices.DeleteFunc(strings.Split(list, ","), func(flag string) bool { return flag == upstashFlag })
			fields[i] = "flags=" + strings.Join(flags, ",")
		}
	}
	return strings.Join(fields, " ") + source[len(shebang):]
}

func hashScript(source string) string {
	sum := sha1.Sum([]byte(source))
	return hex.EncodeToString(sum[:])
}
