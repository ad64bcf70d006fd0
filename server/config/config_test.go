package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/server/config"
)

var digest = auth.HashSecret("secret")

var validConfig = `policies:
  api:
    limits:
      - {limit: 10000, window: 1m}
  login:
    limits:
      - {limit: 10000, window: 1m}
    shadow: true
gateways:
  edge:
    rules:
      - {policy: api, key: [ip]}
leaderboards:
  "2027":
    columns:
      - {name: points, max: 92233720368547758.07, decimals: 2}
tokens:
  - name: game
    sha256: ` + digest + `
    scopes: ["scores:read"]
    leaderboards: [race-*]
`

func TestParse(t *testing.T) {
	file, err := config.Parse([]byte(validConfig))
	require.NoError(t, err)
	assert.EqualValues(t, 10000, file.Policies["api"].Limits[0].Limit)
	assert.True(t, file.Policies["login"].Shadow)
	assert.Equal(t, "api", file.Gateways["edge"].Rules[0].Policy)
	assert.Equal(t, "92233720368547758.07", file.Leaderboards["2027"].Columns[0].Max.String(), "no float in between")
	assert.Equal(t, []auth.Token{{Name: "game", SHA256: digest, Scopes: []auth.Scope{auth.ScoresRead}, Leaderboards: []string{"race-*"}}}, file.Tokens)
}

func TestEquivalentYAMLFormsParseEqually(t *testing.T) {
	expected, err := config.Parse([]byte(validConfig))
	require.NoError(t, err)
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(validConfig) }
	for name, text := range map[string]string{
		"saved on Windows": "\uFEFF" + replace("\n", "\r\n"),
		"with markers":     "%YAML 1.2\n---\n# Ours.\n\n" + validConfig + "...\n",
		"trailing marker":  validConfig + "---\n# Nothing.\n",
		"digit groups":     replace("10000", "10_000"),
		"seconds":          replace("1m", "60"),
		"unquoted":         replace(`"2027"`, "2027", `"scores:read"`, "scores:read"),
		"flow token":       strings.Split(validConfig, "  - name: game")[0] + "  - {name: game, sha256: " + digest + ", scopes: [scores:read], leaderboards: [race-*]}",
		"other case":       replace("scores:read", "Scores:Read", "true", "True"),
		"merged": replace("  api:\n", "  api: &base\n    shadow: false\n",
			"  login:\n    limits:\n      - {limit: 10000, window: 1m}\n", "  login:\n    <<: [*base]\n"),
	} {
		actual, err := config.Parse([]byte(text))
		if assert.NoError(t, err, name) {
			assert.EqualExportedValues(t, expected, actual, name)
		}
	}
}

func TestEmptyFilesAreRejected(t *testing.T) {
	for _, text := range []string{"", " \n\n", "\uFEFF", "\r\n", "# Nothing yet.\n", "---\n", "%YAML 1.2\n---\n# Nothing.\n...\n", "null"} {
		_, err := config.Parse([]byte(text))
		assert.ErrorContains(t, err, "the file is empty", "%q", text)
	}
	for _, text := range []string{"{}", "policies:\ntokens:\n"} {
		file, err := config.Parse([]byte(text))
		require.NoError(t, err, text)
		assert.EqualExportedValues(t, new(config.File), file)
	}
}

func TestColonsInFlowScalars(t *testing.T) {
	file, err := config.Parse([]byte(`policies: {"api":{"limits":[{"limit":1, 'window' :1m}]}} # a:b
gateways: {edge: {
  trusted: [::1, 2001:db8::/32, "fe80::1"],
  rules: [{policy: api, key: [header:X-Api-Key, query:a:b], match: {path: /v1/a:b}}]}}`))
	require.NoError(t, err)
	gateway := file.Gateways["edge"]
	assert.Equal(t, []string{"::1", "2001:db8::/32", "fe80::1"}, gateway.Trusted)
	assert.Equal(t, []string{"header:X-Api-Key", "query:a:b"}, gateway.Rules[0].Key)
	assert.Equal(t, "/v1/a:b", gateway.Rules[0].Match.Path)
}

func TestErrorsIncludeLineAndField(t *testing.T) {
	for _, c := range []struct{ old, new, expected string }{
		{"policies:", "polices:", `line 1: unknown field "polices": the fields are gateways, leaderboards, legacy_headers, policies, tokens`},
		{"    shadow: true", "    shadwo: true", `line 8: unknown field "policies.login.shadwo"`},
		{"    shadow: true", "    shadow: yes", `line 8: policies.login.shadow: must be true or false`},
		{"10000", "1.5", `line 4: policies.api.limits[0].limit: must be an integer`},
		{"10000", "010", `line 4: policies.api.limits[0].limit: must be an integer`},
		{"10000", "-1", `line 4: policies.api.limits[0].limit: must be`},
		{"10000", ".inf", `line 4: policies.api.limits[0].limit: must be a plain value`},
		{"1m", "soon", `line 4: policies.api.limits[0].window:`},
		{"  login:", "  api:", `line 5: not YAML: mapping key "api" already defined`},
		{"  login:", "\tlogin:", `line 5: has a tab`},
		{"sha256: ", "sha256:\u00a0", `line 19: has a tab or a no-break space`},
		{"policy: api", "policy: gone", `line 12: gateways.edge.rules[0].policy:`},
		{"decimals: 2", "decimals: 20", `line 16: leaderboards[2027].columns[0].decimals:`},
		{digest, "secret", `line 19: tokens[0].sha256: must be 64 hexadecimal digits`},
		{"scores:read", "read", `line 20: tokens[0].scopes[0]: unknown scope "read"`},
		{"[race-*]", "", `line 21: tokens[0].leaderboards: has no value`},
		{"[race-*]", "[*-race]", `line 21: no anchor is named "-race": if this is a pattern, put it in quotes`},
		{"tokens:", "---\ntokens:", `line 18: a second YAML document`},
		{"game", "g\xe9me", "not UTF-8"},
	} {
		_, err := config.Parse([]byte(strings.Replace(validConfig, c.old, c.new, 1)))
		assert.ErrorContains(t, err, c.expected)
	}
}

func TestAliasExpansionAndNestingAreBounded(t *testing.T) {
	expandingAliases := "a0: &a0 " + strings.Repeat("x", 1000) + "\n"
	for i := 1; i < 12; i++ {
		expandingAliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, text := range []string{expandingAliases, "a: &a [*a]", "a: " + strings.Repeat("[", 30_000), strings.Repeat("- ", 30_000)} {
		_, err := config.Parse([]byte(text))
		assert.ErrorContains(t, err, "nesting must be at most 32 levels, and aliases must expand to at most 4 MiB")
	}
}

func TestLoadNamesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rules.yaml")
	_, err := config.Load(path)
	assert.ErrorContains(t, err, path)
	writeFile(t, path, "tokens: 7")
	_, err = config.Load(path)
	assert.EqualError(t, err, path+": line 1: tokens: must be an array, got a number")
}

func FuzzParse(f *testing.F) {
	f.Add(validConfig)
	f.Add("a: &a {b: |\n  c}\nd: {<<: *a, ? e : !!str f}")
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := config.Parse([]byte(text)); err == nil {
			assert.NoError(t, file.Validate())
		}
	})
}
