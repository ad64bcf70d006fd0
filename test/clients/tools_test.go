package clients_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
)

// runTool runs valkey-cli or valkey-benchmark against s, and returns its output.
func (s serverAddresses) runTool(t *testing.T, name, input string, args ...string) string {
	t.Helper()
	host, port, err := net.SplitHostPort(s.resp)
	require.NoError(t, err)
	connect := []string{"-h", host, "-p", port, "-a", token}
	if name == "valkey-cli" {
		connect = append(connect, "--no-auth-warning")
	}
	tool := exec.Command(testbed.FindProgram(t, name), append(connect, args...)...)
	tool.Stdin = strings.NewReader(input)
	output, err := tool.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

func TestRecipes(t *testing.T) {
	page, err := os.ReadFile("../../docs/recipes.md")
	require.NoError(t, err)
	recipes := regexp.MustCompile("(?sm)^## ([^\n]+).*?^```redis\n(.*?)^```").FindAllStringSubmatch(string(page), -1)
	require.Len(t, recipes, strings.Count(string(page), "\n## "))

	s := startServer(t)
	for _, recipe := range recipes {
		t.Run(recipe[1], func(t *testing.T) {
			input, expected := "FLUSHALL\n", "OK\n"
			for line := range strings.Lines(recipe[2]) {
				if command, ok := strings.CutPrefix(line, "> "); ok {
					input += command
				} else {
					expected += line
				}
			}
			latencyReport := regexp.MustCompile(`(?m)^\([\d.]+s\)\n`) // valkey-cli prints the latency of a slow command.
			require.Equal(t, expected, latencyReport.ReplaceAllString(s.runTool(t, "valkey-cli", input, "--no-raw"), ""))
		})
	}
}

func TestValkeyCLI(t *testing.T) {
	s := startServer(t)
	var load strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&load, "SET key:%d value\r\nHSET hash f%d v\r\n", i, i)
	}
	require.Contains(t, s.runTool(t, "valkey-cli", load.String(), "--pipe"), "errors: 0, replies: 2000")

	for args, expected := range map[string]string{
		"--scan --pattern key:999":     "key:999\n",
		"--bigkeys":                    `"hash"' has 1000 fields`,
		"--memkeys":                    "1000 strings with",
		"-3 --no-raw HMGET hash f1 no": "1) \"v\"\n2) (nil)\n",
		"-n 3 DBSIZE":                  "0\n",
		"INFO keyspace":                "db0:keys=1001,expires=0",
	} {
		require.Contains(t, s.runTool(t, "valkey-cli", "", strings.Fields(args)...), expected, args)
	}
}

func TestValkeyBenchmark(t *testing.T) {
	s := startServer(t)
	tests := "ping_inline,ping_mbulk,set,get,incr,lpush,rpush,lpop,rpop,sadd,hset,spop,zadd,zpopmin,lrange_100,mset"
	output := s.runTool(t, "valkey-benchmark", "", "-q", "-n", "320", "-c", "4", "-P", "16", "-t", tests)
	require.NotRegexp(t, "WARNING|ERR", output)
	require.GreaterOrEqual(t, strings.Count(output, "requests per second"), strings.Count(tests, ",")+1)
	require.Equal(t, "320\n", s.runTool(t, "valkey-cli", "", "GET", "counter:__rand_int__"))
}
