package valkey

import (
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

// request is a unit of work that must run on one server: a built-in script, or users'
// commands. It is sent until it has a result.
type request struct {
	call     store.Call
	commands []command // used instead of call, if set
	key      string    // a key that the commands access
	slot     int
	durable  bool

	// target, if set, overrides the slot's owner.
	target     *node
	asking     bool
	withSource bool

	done  bool
	value reply.Value
	err   error
}

// getResult returns a script's result as [store.Store] specifies it.
func (req *request) getResult() (reply.Value, error) {
	switch {
	case req.value.Kind != reply.KindError:
		return req.value, req.err
	case strings.HasPrefix(req.value.Text, "OOM "):
		return reply.Value{}, store.ErrMemoryFull.Errorf("the store's memory is full: raise its maxmemory or delete data")
	default:
		return reply.Value{}, req.value.Err()
	}
}

func (req *request) setError(err error) { req.done, req.err = true, err }

func (req *request) appendCommands(dst []command) []command {
	if req.asking {
		dst = append(dst, newCommand("ASKING"))
	}
	if req.commands != nil {
		return append(dst, req.commands...)
	}
	head := []string{"EVALSHA", req.call.Script.SHA, strconv.Itoa(len(req.call.Keys))}
	if req.withSource {
		head[0], head[1] = "EVAL", req.call.Script.Source
	}
	return append(dst, command{head, req.call.Keys, req.call.Args})
}

// countCommands returns the number of commands that appendCommands adds.
func (req *request) countCommands() int {
	if req.asking {
		return max(len(req.commands), 1) + 1
	}
	return max(len(req.commands), 1)
}
