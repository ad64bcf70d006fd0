package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
)

// Each file in testdata is a transcript of commands sent to an empty engine, whose clock starts at
// Unix time 946684800 and moves only on !advance.
//
//	SET k "a\tb" => +OK    a command, and its reply as reply.Value formats it
//	INFO => ~role:master   a regular expression that the reply must match
//	@b BLPOP q 0 => ...    another client's command, which blocks
//	@b => ["q" "x"]        that command's reply, or "..." if it is still blocked
//	!advance 1.5s          advances the clock
//	!disconnect b          closes a client's connection
//	!every-encoding        as the first line: also run with other encoding thresholds
//	# a comment
func TestTranscripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		text, everyEncoding := strings.CutPrefix(string(content), "!every-encoding")
		for encoding, settings := range encodingSettings {
			if everyEncoding || encoding == "default" {
				t.Run(filepath.Base(file)+"/"+encoding, func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) { runTranscript(t, settings, text) })
				})
			}
		}
	}
}

var encodingSettings = map[string]string{
	"default": "list-max-listpack-size -2",
	"mixed":   "list-max-listpack-size 3 set-max-intset-entries 0 hash-max-listpack-entries 2 zset-max-listpack-entries 2",
	"large": "list-max-listpack-size 1 set-max-intset-entries 0 set-max-listpack-entries 0 " +
		"hash-max-listpack-entries 0 zset-max-listpack-entries 0",
}

// blockedReply represents the reply of a blocked command.
const blockedReply = "..."

// transcriptClient is one client in a transcript.
type transcriptClient struct {
	session    *engine.Session
	replies    reply.Builder
	ctx        context.Context
	disconnect context.CancelFunc
	response   chan string
}

func newTranscriptClient(t *testing.T, e *engine.Engine, name string) *transcriptClient {
	s := &transcriptClient{response: make(chan string, 1)}
	s.ctx, s.disconnect = context.WithCancel(t.Context())
	s.session = e.NewSession(&s.replies, engine.Client{CloseConnection: s.disconnect, Addr: name + ":1", LocalAddr: "server:6379"})
	return s
}

// sendCommand sends a command, if there is one, and returns the reply that is due.
func (s *transcriptClient) sendCommand(args []string) string {
	if len(args) > 0 {
		go func() {
			s.session.RefreshRole()
			if s.session.Do(args) == engine.MustWait {
				s.session.WaitUnblocked(s.ctx)
			}
			s.response <- s.replies.Take().String()
		}()
	}
	synctest.Wait()
	select {
	case response := <-s.response:
		return response
	default:
		return blockedReply
	}
}

func runTranscript(t *testing.T, settings, text string) {
	e := engine.New(time.Now)
	clients := map[string]*transcriptClient{"a": newTranscriptClient(t, e, "a")}
	require.Equal(t, "+OK", clients["a"].sendCommand(strings.Fields("CONFIG SET "+settings)))

	for i, line := range strings.Split(text, "\n") {
		command, expected, _ := strings.Cut(line, " => ")
		if line == "" || line[0] == '#' {
			continue
		}
		name, args := "a", splitArguments(t, command)
		switch {
		case args[0] == "!advance":
			d, err := time.ParseDuration(args[1])
			require.NoError(t, err)
			time.Sleep(d)
			continue
		case args[0] == "!disconnect":
			clients[args[1]].disconnect()
			continue
		case line[0] == '@':
			name, args = args[0][1:], args[1:]
		}
		if clients[name] == nil {
			clients[name] = newTranscriptClient(t, e, name)
		}
		if pattern, isPattern := strings.CutPrefix(expected, "~"); isPattern {
			assert.Regexp(t, pattern, clients[name].sendCommand(args), "line %d: %s", i+1, command)
		} else {
			assert.Equal(t, expected, clients[name].sendCommand(args), "line %d: %s", i+1, command)
		}
	}
	require.NoError(t, e.Keyspace().CheckInvariants())
}

var argumentPattern = regexp.MustCompile(`"(\\.|[^"\\])*"|\S+`)

// splitArguments splits at spaces, except in an argument quoted as in Go.
func splitArguments(t *testing.T, line string) []string {
	arguments := argumentPattern.FindAllString(line, -1)
	for i, argument := range arguments {
		if argument[0] == '"' {
			var err error
			arguments[i], err = strconv.Unquote(argument)
			require.NoError(t, err, line)
		}
	}
	return arguments
}
