package scripting_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var onFirstLine = regexp.MustCompile(` script: \w{40}, on @user_script:1\.$`)

// scriptCase is a script and its reply. In testdata a case is two lines, the
// second starting with "=> " before the reply of Redis 7.2, or with "~> " before
// an error that is worded differently here.
type scriptCase struct{ script, expected string }

func readCases(t testing.TB) (cases []scriptCase) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for pair := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
			script, expected, _ := strings.Cut(pair, "\n")
			cases = append(cases, scriptCase{script, expected[len("=> "):]})
		}
	}
	return cases
}

func TestScriptResultsMatchRedis(t *testing.T) {
	c := newClient(t, longTimeoutOptions)
	for _, tc := range readCases(t) {
		c.runCommand("FLUSHALL")
		assert.Equal(t, tc.expected, onFirstLine.ReplaceAllString(c.evalScript(tc.script).String(), ""), tc.script)
	}
}

func TestCommentsAndSpacesAreReadAsInLua(t *testing.T) {
	c := newClient(t, longTimeoutOptions)
	for script, expected := range map[string]string{
		"--[==== it's a heading ====]\nreturn 'a' --[=": "a",
		"\freturn\v'a\f'": "a\f",
		"return '\\'--[=' .. \"--[=\" .. [=[]] --[= ]=]": "'--[=--[=]] --[= ",
		"--[=[ ]] \n ]=] return 'a' --[==\n .. 'b'":      "ab",
	} {
		assert.Equal(t, expected, c.evalScript(script).Text, script)
	}
}
