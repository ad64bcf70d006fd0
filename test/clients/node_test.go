package clients_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
)

func TestNodePackages(t *testing.T) {
	node := testbed.FindProgram(t, "node")
	if _, err := os.Stat("node_modules"); err != nil && os.Getenv("TOLLBOARD_REQUIRE_PROGRAMS") != "1" {
		t.Skip("the packages are not installed: run `npm ci` in test/clients")
	}
	for _, name := range []string{
		"ioredis", "upstash-redis", "upstash-ratelimit", "rate-limiter-flexible", "redlock", "redis-rank",
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t)
			suite := exec.Command(node, "testdata/"+name+".js")
			suite.Env = append(os.Environ(), "RESP_ADDRESS="+s.resp, "HTTP_ADDRESS="+s.http, "TOKEN="+token)
			output, err := suite.CombinedOutput()
			require.NoError(t, err, "%s", output)
		})
	}
}
