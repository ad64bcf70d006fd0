package envoy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/limits/envoy"
)

func TestTruncatedRuleFilesAreRejected(t *testing.T) {
	const text = `domain: edge
descriptors:
  - key: plan
    descriptors:
      - key: user
        rate_limit:
          unit: minute
          requests_per_unit: 600`
	directory := t.TempDir()
	loadText := func(text string) (*envoy.Rules, error) {
		require.NoError(t, os.WriteFile(filepath.Join(directory, "edge.yaml"), []byte(text), 0o600))
		return envoy.LoadRules(directory)
	}
	previous, err := loadText(text)
	require.NoError(t, err)
	reloadText := func(text string) error {
		rules, err := loadText(text)
		if err != nil {
			return err
		}
		return rules.CheckCompleteness(previous)
	}

	for length := range len(text) {
		assert.Error(t, reloadText(text[:length]), "%q", text[:length])
	}
	for _, end := range []string{"domain", "descriptors", "requests_per_unit"} {
		prefix, _, _ := strings.Cut(text, end)
		assert.Error(t, reloadText("# Edited.\n"+prefix), end)
	}
	for _, complete := range []string{text, strings.Replace(text, "600", "0", 1), "domain: edge\n...\n"} {
		assert.NoError(t, reloadText(complete), complete)
	}
}
