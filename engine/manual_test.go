package engine_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/scripting"
)

var update = flag.Bool("update", false, "rewrite the command table in "+manualPath)

const manualPath = "../docs/commands.md"

// readManual splits the page where the generated part begins.
func readManual(t *testing.T) (written, generated string) {
	page, err := os.ReadFile(manualPath)
	require.NoError(t, err)
	parts := strings.SplitAfter(string(page), "-update -->\n")
	require.Len(t, parts, 2)
	return parts[0], parts[1]
}

func TestManualListsEveryCommand(t *testing.T) {
	e := engine.New(time.Now)
	scripting.New(e, scripting.Options{})
	rows := map[string]string{}
	for _, command := range e.Commands() {
		for _, c := range append([]engine.Command{*command}, command.Subcommands...) {
			if c.Run != nil {
				rows[c.Group] += formatManualRow(c)
			}
		}
	}
	var table strings.Builder
	for _, group := range [][2]string{
		{"string", "Strings"}, {"bitmap", "Bitmaps"}, {"list", "Lists"}, {"set", "Sets"}, {"sorted-set", "Sorted sets"},
		{"hash", "Hashes"}, {"generic", "Keys"}, {"transactions", "Transactions"}, {"scripting", "Scripts"},
		{"connection", "Connection"}, {"server", "Server"},
	} {
		fmt.Fprintf(&table, "\n### %s\n\n| command | notes |\n|---|---|\n%s", group[1], rows[group[0]])
		delete(rows, group[0])
	}
	require.Empty(t, rows, "these groups have no heading")

	written, generated := readManual(t)
	if *update {
		require.NoError(t, os.WriteFile(manualPath, []byte(written+table.String()), 0o644))
		return
	}
	require.Equal(t, table.String(), generated, "run: go test ./engine -run TestManual -update")
}

func formatManualRow(c engine.Command) string {
	var notes []string
	for _, note := range []struct {
		flag engine.Flags
		text string
	}{
		{engine.Write, "writes"}, {engine.Blocking, "blocks"}, {engine.Admin, "admin"},
		{engine.Blocking | engine.Connection, "not over HTTP"}, {engine.NoScript, "not in scripts"},
	} {
		if c.Flags.Has(note.flag) {
			notes = append(notes, note.text)
		}
	}
	return fmt.Sprintf("| `%s` | %s |\n", strings.ReplaceAll(c.FormatUsage(), "|", `\|`), strings.Join(notes, ", "))
}

func TestManualMatchesEngineBehavior(t *testing.T) {
	written, _ := readManual(t)
	run := newCommandRunner(encodingSettings["default"])

	defaults := regexp.MustCompile("(?m)^\\| `(\\w+-max-.*?)` \\| (\\S+)").FindAllStringSubmatch(written, -1)
	require.Len(t, defaults, 8)
	for _, row := range defaults {
		require.Equal(t, row[1:], getItemTexts(run("CONFIG GET "+row[1])))
	}

	outOfScope := regexp.MustCompile("(?s)## Out of scope.*?\n## ").FindString(written)
	commands := regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(outOfScope, -1)
	require.NotEmpty(t, commands)
	for _, command := range commands {
		require.ErrorContains(t, run(command[1]).Err(), "ERR unknown", command[1])
	}
}
