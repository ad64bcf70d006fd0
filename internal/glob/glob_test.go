package glob_test

import (
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/internal/glob"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		expected      bool
	}{
		{"", "", true}, {"*", "", true}, {"?", "", false}, {"a*", "b", false},
		{"race-*", "race-1/a", true}, {"*a*b", "xaxbxb", true}, {"h?llo", "hello", true},
		{"h[^e]llo", "hello", false}, {"h[c-a]llo", "hbllo", true}, {"[ab", "b", true},
		{`a\*`, "a*", true}, {`a\*`, "ab", false}, {`[\]]`, "]", true}, {`a\`, `a\`, true},
		{strings.Repeat("a*", 50) + "b", strings.Repeat("a", 500), false},
	} {
		assert.Equal(t, c.expected, glob.Match(c.pattern, c.text), "%q on %q", c.pattern, c.text)
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("a*b?", "axxbc")
	f.Add("[^a-", "b")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		actual := glob.Match(pattern, text)
		if strings.Trim(pattern+text, "abcx*?") == "" { // Where the two dialects agree.
			expected, _ := path.Match(pattern, text)
			assert.Equal(t, expected, actual)
		}
	})
}
