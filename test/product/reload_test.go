//go:build unix

package product_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/internal/testbed"
)

func (n *node) waitForResponse(request, expectedText string) {
	n.t.Helper()
	testbed.WaitUntil(n.t, func() error {
		if _, body := n.sendRequest("", request, ""); !strings.Contains(body, expectedText) {
			return fmt.Errorf("%s: expected %q in %s", request, expectedText, body)
		}
		return nil
	})
}

func TestEmptyOrTruncatedConfigChangesNoAccess(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	_, _, err := runCommand(t, "--http=0", "--ephemeral", "--config", writeFile(t, directory, "tollboard.yaml", "# Nothing.\n"))
	assert.ErrorContains(t, err, "the file is empty")

	unrestricted := "leaderboards: {race: {}, arena: {}}\ntokens:\n  - name: game\n    sha256: " + auth.HashSecret("secret") + "\n    scopes: [scores:read]\n"
	n := startNode(t, "--config", writeFile(t, directory, "tollboard.yaml", unrestricted+"    leaderboards: [race]\n"))
	for _, c := range []struct{ text, expectedLog string }{
		{"", "the file is empty"},
		{unrestricted, "the previous version without its end"},
		{"# Edited.\n" + unrestricted, "does not remove or loosen"},
	} {
		writeFile(t, directory, "tollboard.yaml", c.text)
		n.waitForLog(c.expectedLog)
		n.requireStatus(200, "secret", "GET /leaderboards/race", "")
		n.requireStatus(403, "secret", "GET /leaderboards/arena", "")
	}
}

func TestConfigBoardsReturnAfterTheStoreRestartsEmpty(t *testing.T) {
	t.Parallel()
	server, directory := testbed.StartValkey(t), t.TempDir()
	n := startNode(t, "--store", server.URL(), "--config", writeFile(t, directory, "tollboard.yaml", "leaderboards: {arena: {}}"))
	assert.Contains(t, n.requireStatus(200, "", "GET /metrics", ""), "tollboard_store_data_losses_total 0")

	server.Kill(t)
	server.Restart(t)
	n.waitForResponse("GET /leaderboards/arena", `"created_at"`)
	n.requireStatus(200, "", "POST /leaderboards/arena/scores", `{"player":"amy","score":1}`)
	n.waitForLog("the store lost its data")
	assert.Regexp(t, `"degraded".*lost its data`, n.requireStatus(200, "", "GET /readyz", ""))
	assert.Contains(t, n.requireStatus(200, "", "GET /metrics", ""), "tollboard_store_data_losses_total 1")
}

func TestLostScriptingPermissionDegradesLimitsAndDelaysAReload(t *testing.T) {
	t.Parallel()
	server, directory := testbed.StartValkey(t), t.TempDir()
	n := startNode(t, "--store", server.URL(), "--config", writeFile(t, directory, "tollboard.yaml", "leaderboards: {arena: {}}"))

	server.Do(t, "ACL", "SETUSER", "default", "-@scripting")
	assert.Contains(t, n.requireStatus(200, "", "POST /limit", `{"key":"amy","limit":1,"window":"1h"}`), "degraded")
	n.waitForResponse("GET /readyz", "+@scripting")
	writeFile(t, directory, "tollboard.yaml", "leaderboards: {arena: {operator: add}}")
	n.waitForLog("when the store is available")

	server.Do(t, "ACL", "SETUSER", "default", "+@scripting")
	n.waitForResponse("GET /readyz", `"status":"ok"`)
	n.waitForResponse("GET /leaderboards/arena", `"operator":"add"`)
}
