package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/server"
)

func TestByteSizeUnitsArePowersOf1024(t *testing.T) {
	for text, expected := range map[string]byteSize{"256MB": 256 << 20, "256mb": 256 << 20, "256Mi": 256 << 20, "1.5 GiB": 3 << 29, "64k": 64 << 10, "4096": 4096} {
		var size byteSize
		require.NoError(t, size.UnmarshalText([]byte(text)))
		assert.Equal(t, expected, size, text)
	}
}

func TestDocsListEveryFlag(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	var listed, flags []string
	for _, row := range regexp.MustCompile("(?m)^\\| `--([a-z-]+)").FindAllSubmatch(manual, -1) {
		listed = append(listed, string(row[1]))
	}
	model := newParser(terminal{}).Model
	for _, flag := range model.DefaultCmd.Flags {
		flags = append(flags, flag.Name)
	}
	assert.ElementsMatch(t, flags, listed)
	for _, command := range model.Children {
		assert.Contains(t, string(manual), "| `tollboard "+command.Name)
	}
}

func TestFlagDefaultsEqualConfigDefaults(t *testing.T) {
	command, err := newParser(terminal{}).Parse(nil)
	require.NoError(t, err)
	actual := command.Selected().Target.Addr().Interface().(*serveCommand).buildConfig()
	expected := server.Config{}.WithDefaults()
	expected.Logger, expected.Version = nil, ""
	assert.Equal(t, expected, actual)
}
