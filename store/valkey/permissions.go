package valkey

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

//go:embed permissions.lua
var permissionsSource string

// requiredCommands lists what the built-in scripts run, with sample arguments
// for the server's ACL check. A script that is denied a command keeps its
// earlier writes, so the probe opens the breaker if any of them is denied.
var requiredCommands = []string{
	"EVALSHA sha 1 tb:k", "TIME",
	"DEL tb:k", "EXISTS tb:k", "EXPIRE tb:k 1", "PEXPIRE tb:k 1", "PEXPIREAT tb:k 1", "PEXPIRETIME tb:k", "TYPE tb:k", "UNLINK tb:k",
	"GET tb:k", "MSET tb:k v", "SET tb:k v",
	"HDEL tb:k f", "HGET tb:k f", "HINCRBY tb:k f 1", "HLEN tb:k", "HMGET tb:k f", "HSCAN tb:k 0", "HSET tb:k f v",
	"LINDEX tb:k 0", "LPOP tb:k", "RPUSH tb:k v",
	"SADD tb:k m", "SCARD tb:k", "SMEMBERS tb:k", "SREM tb:k m",
	"ZADD tb:k 0 m", "ZCARD tb:k", "ZCOUNT tb:k 0 0", "ZLEXCOUNT tb:k - +", "ZRANGE tb:k 0 0", "ZRANGEBYLEX tb:k - +",
	"ZRANGEBYSCORE tb:k 0 0", "ZREM tb:k m", "ZREMRANGEBYRANK tb:k 0 0", "ZREMRANGEBYSCORE tb:k 0 0", "ZSCORE tb:k m",
}

var (
	checkPermissionsCommand = command{head: []string{"EVAL", permissionsSource, "0"}, args: requiredCommands}

	errAuthentication = errors.New("the store rejects the credentials in its URL: correct the password, or enable the ACL user")
	errWaitDisabled   = store.ErrUnavailable.Errorf("the store rejects WAIT, so no replica can confirm a write: enable WAIT, or add ?replicas=0 to the store's URL")
)

// permissionError reports that the server denies commands that built-in scripts
// need. Its text has no address and no user name.
type permissionError struct{ commands string }

func (e *permissionError) Error() string {
	return fmt.Sprintf("the store denies %s: grant its ACL user ~tb:* +@read +@write +@scripting +@connection +time +info", e.commands)
}

// parsePermissions returns a *permissionError if the reply to
// checkPermissionsCommand shows a denied command.
func parsePermissions(result reply.Value) error {
	if result.Kind == reply.KindError && isCommandDenied(result.Text) {
		return &permissionError{"EVAL"}
	}
	var denied []string
	for _, name := range result.Items {
		denied = append(denied, name.Text)
	}
	if len(denied) == 0 {
		return nil
	}
	return &permissionError{strings.Join(denied, ", ")}
}

// isCommandDenied reports whether an error reply says that a command is denied
// by the ACL or disabled, at the top level or inside a script.
func isCommandDenied(text string) bool {
	return slices.ContainsFunc([]string{
		"NOPERM", "ERR unknown command", "ERR ACL failure in script",
		"ERR The user executing the script", // Redis 7.0
	}, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func isAuthenticationError(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "WRONGPASS") || strings.Contains(err.Error(), "NOAUTH"))
}

// checkWait records whether the server rejects WAIT. With 0 replicas it does not block.
func (n *node) checkWait(ctx context.Context) error {
	replies, err := n.mainConn.conn.sendCommands(ctx, nil, newCommand("WAIT", "0", "1"))
	if err == nil {
		n.waitDisabled.Store(replies[0].Kind == reply.KindError && parseOutageError(replies[0].Text) == nil)
	}
	return err
}

// recheckAuthentication clears loginRejected once a new connection is accepted.
// The probe's own connection cannot tell: it stays authenticated when the
// password changes.
func (n *node) recheckAuthentication(ctx context.Context) {
	c := n.settings.newConn(n.addr, n.settings.login, n.settings.db, n.settings.timeout)
	defer c.closeClient()
	if _, err := c.runCommand(ctx, "PING"); err == nil {
		n.loginRejected.Store(false)
	}
}
