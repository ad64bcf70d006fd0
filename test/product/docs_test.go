//go:build unix

package product_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/testbed"
	"github.com/tollboard/tollboard/server/config"
)

var (
	codeBlockPattern = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	apiCallPattern   = regexp.MustCompile(`(?s)\bcurl .*localhost:8080`)
	configPattern    = regexp.MustCompile(`(?m)^(policies|gateways|leaderboards|tokens):`)
	// nondeterministicField matches the fields that depend on the clock or on random values.
	nondeterministicField = regexp.MustCompile(`(_ms|_at|cursor|lease|period|id)$`)
)

type markdownBlock struct {
	language, text string
	line           int
	// adjacent says that no prose lies between this block and the one before.
	adjacent bool
}

func readCodeBlocks(t *testing.T, path string) (blocks []markdownBlock) {
	raw, err := os.ReadFile(path)
	require.NoError(t, err)
	page, end := string(raw), 0
	for _, match := range codeBlockPattern.FindAllStringSubmatchIndex(page, -1) {
		blocks = append(blocks, markdownBlock{
			language: page[match[2]:match[3]], text: page[match[4]:match[5]],
			line: 1 + strings.Count(page[:match[0]], "\n"), adjacent: strings.TrimSpace(page[end:match[0]]) == "",
		})
		end = match[1]
	}
	return blocks
}

// Each page's curl examples run in order on a fresh service, whose configuration
// is the page's YAML block that begins "# tollboard.yaml". A JSON block right
// after an example is its last reply; only then may that be an error.
func TestDocumentedExamples(t *testing.T) {
	testbed.FindProgram(t, "curl")
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "../../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			blocks, dir, rules := readCodeBlocks(t, page), t.TempDir(), "{}"
			for _, b := range blocks {
				if b.language == "yaml" && configPattern.MatchString(b.text) {
					_, err := config.Parse([]byte(b.text))
					assert.NoError(t, err, "%s:%d", page, b.line)
					if strings.HasPrefix(b.text, "# tollboard.yaml") {
						rules = b.text
					}
				}
			}
			n := startNode(t, "--config", writeFile(t, dir, "tollboard.yaml", rules))
			for i, b := range blocks {
				if b.language != "sh" || !apiCallPattern.MatchString(b.text) {
					continue
				}
				location := fmt.Sprintf("%s:%d", page, b.line)
				out, statuses := n.runExample(dir, b.text, location)
				if i+1 < len(blocks) && blocks[i+1].language == "json" && blocks[i+1].adjacent {
					statuses = statuses[:len(statuses)-1]
					assertJSONSubset(t, parseLastJSON(t, blocks[i+1].text, location), parseLastJSON(t, out, location), location)
				}
				for _, status := range statuses {
					assert.Regexp(t, `^(2..|429)$`, status, "%s: %s", location, out)
				}
			}
		})
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	_, manual, _ := strings.Cut(string(readme), "## Manual")
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range pages {
		assert.Contains(t, manual, "(docs/"+filepath.Base(page)+")")
	}
}

// runExample runs an example against the node, and returns the status of each curl.
func (n *node) runExample(dir, script, location string) (out string, statuses []string) {
	const prelude = `curl() { command curl --noproxy '*' --silent --show-error --write-out '%{stderr}%{http_code} ' "$@" 2>>statuses; }; : >statuses` + "\n"
	script = strings.ReplaceAll(script, "localhost:8080", strings.TrimPrefix(n.URL, "http://"))
	shell := exec.CommandContext(n.t.Context(), "sh", "-ec", prelude+script)
	shell.Dir = dir
	shell.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0", "PATH="+binaryDirectory+":"+os.Getenv("PATH"), "TOLLBOARD_URL="+n.URL)
	output, err := shell.CombinedOutput()
	statusLog, _ := os.ReadFile(filepath.Join(dir, "statuses"))
	require.NoError(n.t, err, "%s: %s%s", location, output, statusLog)
	return string(output), strings.Fields(string(statusLog))
}

// parseLastJSON returns the value with which a text ends.
func parseLastJSON(t *testing.T, text, location string) (value any) {
	for rest := text; rest != ""; _, rest, _ = strings.Cut(rest, "\n") {
		if json.Unmarshal([]byte(rest), &value) == nil {
			return value
		}
	}
	require.Fail(t, "no JSON", "%s: %s", location, text)
	return nil
}

// assertJSONSubset checks every documented value. The documentation may omit fields.
func assertJSONSubset(t *testing.T, documented, actual any, location string) {
	switch documented := documented.(type) {
	case map[string]any:
		fields, _ := actual.(map[string]any)
		for name, value := range documented {
			if assert.Contains(t, fields, name, location) && !nondeterministicField.MatchString(name) {
				assertJSONSubset(t, value, fields[name], location+" "+name)
			}
		}
	case []any:
		if items, _ := actual.([]any); assert.Len(t, items, len(documented), location) {
			for i, item := range documented {
				assertJSONSubset(t, item, items[i], location)
			}
		}
	default:
		assert.Equal(t, documented, actual, location)
	}
}
