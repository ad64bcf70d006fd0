package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for _, directory := range []string{"../../limits/lua", "../../leaderboard/lua", "internal/conformance"} {
		expected, err := generatePackage(directory)
		require.NoError(t, err)
		actual, err := os.ReadFile(filepath.Join(directory, outputFile))
		require.NoError(t, err)
		assert.Equal(t, string(expected), string(actual), "run go generate ./...")
	}
}

const testModule = `---@param n number
---@return number
local function double(n)
  return 2 * n
end

---@return number
---@return number
local function get_pair()
  return 1, 2
end
`

// generateScript compiles a script whose body starts at line 3, beside testModule.
func generateScript(t *testing.T, body string) (string, error) {
	directory := filepath.Join(t.TempDir(), "lua")
	require.NoError(t, os.Mkdir(directory, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(directory, "numbers.lua"), []byte(testModule), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(directory, "script.lua"), []byte("#!lua\n---@module 'numbers'\n"+body), 0o600))
	source, err := generatePackage(directory)
	return string(source), err
}

func TestSourceHoldsOnlyTheDeclarationsThatAScriptReaches(t *testing.T) {
	source, err := generateScript(t, "return double(2)")
	require.NoError(t, err)
	assert.Contains(t, source, "local function double(n)")
	assert.NotContains(t, source, "local function get_pair()")
}

var rejectedScripts = map[string]string{
	"return 1 .. 'a'":                                     "3: expected string, got number",
	"return 'a' < 'b'":                                    "3: expected number, got string",
	"if 1 then return 1 end\nreturn 0":                    "3: expected boolean, got number",
	"local a = 1\na = 'b'\nreturn a":                      "4: expected number, got string",
	"local a = {}\nreturn a":                              "3: a table needs a type",
	"local a\nreturn a":                                   "3: expected 1 values, got 0",
	"local a = 1\nreturn 2":                               "3: a is never read",
	"a = 1\nreturn 2":                                     "3: cannot assign to a",
	"for i = 1, 2 do i = 3 end\nreturn 0":                 "3: cannot assign to i",
	"for i = 2, 1, -1 do end\nreturn 0":                   "3: the step of a for loop must be a positive literal",
	"for k, v in pairs(KEYS) do end\nreturn 0":            "3: a generic for loop must have the form",
	"repeat until true\nreturn 0":                         "3: unsupported statement",
	"return nil":                                          "3: unsupported expression",
	"return 2 ^ 3":                                        "3: unsupported operator ^",
	"return double('a')":                                  "3: expected number, got string",
	"return double(get_pair())":                           "3: get_pair returns 2 values where one is needed",
	"return double":                                       "3: double is not a local, a parameter or a visible constant",
	"return string.rep('a', 2)":                           `3: "string.rep" with 2 arguments is not a supported`,
	"return redis.call(ARGV[1], KEYS[1])":                 "3: unsupported form of redis.call",
	"return redis.call('SET', KEYS[1], 'a')":              "3: redis.call returns 0 values",
	"return redis.call('TIME')[1] * 1000":                 "3: expected number, got decimal",
	"return struct.pack(ARGV[1], 1)":                      "3: the format must be a constant",
	"return {struct.unpack('<d', ARGV[1])}":               "3: struct.unpack at the end of a list needs parentheses",
	"local function f(a) return a end\nreturn f(1)":       "3: f needs one ---@param for each parameter",
	"local a = 1\nlocal function f() a = 2 end\nreturn a": "4: unsupported expression",
	"---@module 'missing'\nreturn 0":                      `3: module "missing" does not exist`,
	"return 'MAX_SIZE'":                                   "3: MAX_SIZE has the form of a constant's name",
	"local MAX_SIZE = 1\nreturn 0":                        "3: MAX_SIZE has the form of a constant's name",
	"--[[\nreturn 1\n]]\nreturn 0":                        "3: long strings and long comments are unsupported",
	"return struct.unpack('<d', ARGV[1])":                 "3: struct.unpack at the end of a list needs parentheses",
	"double(1)":                                           "3: a script must end with a return statement",
}

func TestCodeOutsideTheSubsetIsRejectedWithItsLine(t *testing.T) {
	for body, expected := range rejectedScripts {
		_, err := generateScript(t, body)
		assert.ErrorContains(t, err, "script.lua:"+expected, body)
	}
}

func FuzzGeneratePackage(f *testing.F) {
	for body := range rejectedScripts {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if source, err := generateScript(t, body); err == nil {
			assert.True(t, strings.HasPrefix(source, "// Code generated"))
		}
	})
}
