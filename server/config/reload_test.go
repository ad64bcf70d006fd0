package config_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/server/config"
)

var (
	policiesSection = "policies:\n  api:\n    limits:\n      - window: 1m\n        limit: 1000\n"
	gatewaysSection = "gateways:\n  edge:\n    rules:\n      - policy: api\n      - policy: api\n        cost: 25\n"
	boardsSection   = "leaderboards:\n  arena:\n    order: asc\n"

	adminEntry = "  - name: admin\n    sha256: " + auth.HashSecret("admin") + "\n    scopes: [admin]\n"
	gameEntry  = "  - name: game\n    sha256: " + auth.HashSecret("game") + "\n    scopes:\n      - scores:read\n      - limit\n" +
		"    leaderboards:\n      - race-*-eu\n      - arena\n    policies: [api]\n"
	edgeEntry     = "  - name: edge\n    sha256: " + auth.HashSecret("edge") + "\n    scopes: [limit]\n    policies:\n      - a*i\n"
	tokensSection = "tokens:\n" + adminEntry + gameEntry + edgeEntry

	layouts = []string{
		"# Rules.\n" + policiesSection + gatewaysSection + boardsSection + tokensSection,
		tokensSection + boardsSection + policiesSection + gatewaysSection + "legacy_headers: true\n",
	}
)

func parseFile(t *testing.T, text string) *config.File {
	t.Helper()
	file, err := config.Parse([]byte(text))
	require.NoError(t, err)
	return file
}

func loadExplicitly(t *testing.T, state config.State, text string) config.State {
	t.Helper()
	state, err := state.LoadExplicitly(parseFile(t, text))
	require.NoError(t, err)
	return state
}

func loadAutomatically(t *testing.T, state config.State, text string) config.State {
	t.Helper()
	state, err := state.LoadAutomatically(parseFile(t, text))
	require.NoError(t, err)
	return state
}

// forEachAcceptedPrefix reloads every proper prefix of text, both directly after
// initial and after all shorter prefixes. It returns the state after the latter.
func forEachAcceptedPrefix(initial config.State, text string, check func(*config.File, config.State)) config.State {
	current := initial
	for length := range len(text) {
		file, err := config.Parse([]byte(text[:length]))
		if err != nil {
			continue
		}
		if next, err := initial.LoadAutomatically(file); err == nil {
			check(file, next)
		}
		if next, err := current.LoadAutomatically(file); err == nil {
			check(file, next)
			current = next
		}
	}
	return current
}

func TestTruncationAtEveryByteRemovesAtMostTrailingTokens(t *testing.T) {
	for _, text := range layouts {
		initial := loadExplicitly(t, config.State{}, text)
		final := forEachAcceptedPrefix(initial, text, func(file *config.File, state config.State) {
			require.NotEmpty(t, state.Tokens)
			expected := parseFile(t, text)
			expected.Tokens = expected.Tokens[:len(state.Tokens)]
			require.EqualExportedValues(t, expected, file)
			require.Equal(t, expected.Tokens, state.Tokens)
		})
		final = loadAutomatically(t, final, text)
		assert.Equal(t, initial.Tokens, final.Tokens)
		assert.NoError(t, final.Deferred)
	}
}

func TestTruncationOfAChangedFileNeverWidensAToken(t *testing.T) {
	for _, text := range layouts {
		initial := loadExplicitly(t, config.State{}, text)
		rotated := strings.Replace(text, auth.HashSecret("game"), auth.HashSecret("rotated"), 1)
		renamed := strings.Replace(text, "name: game", "name: renamed", 1)
		for _, changed := range []string{"# Edited.\n" + text, rotated, renamed} {
			forEachAcceptedPrefix(initial, changed, func(file *config.File, state config.State) {
				require.NotEmpty(t, state.Tokens)
				require.NotEmpty(t, file.Policies)
				require.NotEmpty(t, file.Gateways)
				for i, token := range state.Tokens {
					original := initial.Tokens[i]
					require.Subset(t, original.Scopes, token.Scopes)
					require.Equal(t, original.Leaderboards == nil, token.Leaderboards == nil)
					require.Equal(t, original.Policies == nil, token.Policies == nil)
					require.Subset(t, original.Leaderboards, token.Leaderboards)
					require.Subset(t, original.Policies, token.Policies)
				}
			})
		}
	}
}

func TestEndMarkerRejectsEveryTruncation(t *testing.T) {
	text := layouts[0] + "...\n"
	forEachAcceptedPrefix(loadExplicitly(t, config.State{}, text), "# Edited.\n"+layouts[0]+"...", func(file *config.File, _ config.State) {
		t.Errorf("accepted a truncated file: %+v", file)
	})
}

func TestAnyOneTokenIsRevokedWithoutASignal(t *testing.T) {
	for _, text := range layouts {
		initial := loadExplicitly(t, config.State{}, text)
		for i, entry := range []string{adminEntry, gameEntry, edgeEntry} {
			state := loadAutomatically(t, initial, strings.Replace(text, entry, "", 1))
			assert.Equal(t, slices.Delete(slices.Clone(initial.Tokens), i, i+1), state.Tokens)
			assert.NoError(t, state.Deferred)
		}
	}
}

func TestLooseningWaitsForASignalAndDelaysNoRevocation(t *testing.T) {
	text := "tokens:\n" + strings.Replace(gameEntry, "    policies: [api]\n", "", 1) + adminEntry
	state := loadAutomatically(t, loadExplicitly(t, config.State{}, tokensSection), text)
	assert.ErrorContains(t, state.Deferred, `["game"]`)
	require.Len(t, state.Tokens, 2)
	assert.Equal(t, []string{"api"}, state.Tokens[0].Policies)

	state = loadAutomatically(t, loadExplicitly(t, state, text), text)
	assert.NoError(t, state.Deferred)
	assert.Nil(t, state.Tokens[0].Policies)
}

func TestRemovingASectionMustBeExplicit(t *testing.T) {
	initial, withoutGateways := loadExplicitly(t, config.State{}, layouts[0]), policiesSection+boardsSection+tokensSection
	_, err := initial.LoadAutomatically(parseFile(t, withoutGateways))
	assert.ErrorContains(t, err, "the section gateways is missing")
	loadExplicitly(t, initial, withoutGateways)
	loadAutomatically(t, initial, withoutGateways+"gateways: {}\n")
	loadAutomatically(t, initial, withoutGateways+"... # End.\n\n# Comment.\n")

	_, err = initial.LoadExplicitly(parseFile(t, policiesSection))
	assert.ErrorContains(t, err, "tokens: []")
	assert.Empty(t, loadAutomatically(t, initial, `{"tokens": []}`).Tokens)
}
