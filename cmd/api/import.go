package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/tollboard/tollboard/leaderboard"
)

// importPartSize is the approximate body size of each request, in bytes.
const importPartSize = 4 << 20

type importCommand struct {
	Board  string `arg:"" help:"The board, which must exist."`
	Source string `arg:"" help:"A CSV or JSON-lines file of any size, - for standard input, or a redis:// URL."`
	Period string `env:"-" help:"The period to import into, such as week-1 or S3. The default is the current one of the board's first kind."`
	Key    string `env:"-" help:"With a Redis server: the sorted set to copy."`
	Round  bool   `env:"-" help:"With a Redis server: round scores to the board's decimals instead of rejecting them."`
	clientFlags
}

func (c *importCommand) Run(ctx context.Context, term terminal) error {
	var board leaderboard.Board
	var page struct {
		Period string `json:"period"`
	}
	if err := c.callBoardRoute(ctx, http.MethodGet, "", nil, &board); err != nil {
		return err
	}
	// Every part goes to this period, even if the next period starts during the import.
	if err := c.callBoardRoute(ctx, http.MethodGet, "/scores?limit=1&period="+url.QueryEscape(c.Period), nil, &page); err != nil {
		return err
	}
	file, closeFile, err := c.openSource(ctx, term, board.Definition)
	if err != nil {
		return err
	}
	defer closeFile()

	rowCount := 0
	ignoredColumns, err := readRows(term, "checking", file, board.Definition, func(leaderboard.Entry) error {
		rowCount++
		return ctx.Err()
	})
	if err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	if len(ignoredColumns) > 0 {
		fmt.Fprintf(term.stderr, "ignoring the columns %q\n", ignoredColumns)
	}

	total, err := c.uploadRows(ctx, term, file, board.Definition, page.Period)
	if err != nil {
		return fmt.Errorf("stopped after %d of %d rows; it is safe to run this again with --period %s: %w", total.Imported, rowCount, page.Period, err)
	}
	if total.Banned > 0 {
		fmt.Fprintf(term.stderr, "skipped %d banned players\n", total.Banned)
	}
	_, err = fmt.Fprintf(term.stdout, "imported %d players into %s, period %s\n", total.Imported, c.Board, page.Period)
	return err
}

// callBoardRoute calls a route of the board and decodes the reply.
func (c *importCommand) callBoardRoute(ctx context.Context, method, path string, body io.Reader, result any) error {
	response, err := c.sendRequest(ctx, method, "/leaderboards/"+url.PathEscape(c.Board)+path, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.UnmarshalRead(response.Body, result)
}

// openSource returns the source in a form that can be read twice.
func (c *importCommand) openSource(ctx context.Context, term terminal, d leaderboard.Definition) (source *io.SectionReader, closeSource func(), err error) {
	fromRedis := strings.Contains(c.Source, "://")
	switch {
	case fromRedis && c.Key == "":
		return nil, nil, errors.New("--key: is required with a redis:// source, to name the sorted set")
	case fromRedis:
		return spoolSource(func(w io.Writer) error { return c.dumpSortedSet(ctx, term, d, w) })
	case c.Key != "" || c.Round:
		return nil, nil, errors.New("--key and --round require a redis:// URL as the source")
	}
	file := os.Stdin
	if c.Source != "-" {
		if file, err = os.Open(c.Source); err != nil {
			return nil, nil, err
		}
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return io.NewSectionReader(file, 0, info.Size()), func() { file.Close() }, nil
	}
	defer file.Close()
	return spoolSource(func(w io.Writer) error { _, err := io.Copy(w, file); return err })
}

// spoolSource stores the output of writeContents in a temporary file, or in memory if no
// temporary file can be created, as in a scratch or read-only container.
func spoolSource(writeContents func(io.Writer) error) (source *io.SectionReader, closeSource func(), err error) {
	file, err := os.CreateTemp("", "tollboard-import-")
	if err != nil {
		var buffer bytes.Buffer
		err := writeContents(&buffer)
		return io.NewSectionReader(bytes.NewReader(buffer.Bytes()), 0, int64(buffer.Len())), func() {}, err
	}
	closeSource = func() { file.Close(); os.Remove(file.Name()) }
	buffered := bufio.NewWriter(file)
	if err = writeContents(buffered); err == nil {
		err = buffered.Flush()
	}
	size, seekErr := file.Seek(0, io.SeekCurrent)
	if err = errors.Join(err, seekErr); err != nil {
		closeSource()
	}
	return io.NewSectionReader(file, 0, size), closeSource, err
}

// readRows reads a file from its start, with a progress bar.
func readRows(term terminal, label string, file *io.SectionReader, d leaderboard.Definition, visitRow func(leaderboard.Entry) error) (ignoredColumns []string, err error) {
	bar := term.newProgressBar(label, file.Size())
	defer bar.Close()
	return leaderboard.ReadFile(io.TeeReader(io.NewSectionReader(file, 0, file.Size()), bar), d, visitRow)
}

func (c *importCommand) uploadRows(ctx context.Context, term terminal, file *io.SectionReader, d leaderboard.Definition, period string) (total leaderboard.ImportReport, err error) {
	var part []byte
	flush := func() error {
		if len(part) == 0 {
			return nil
		}
		var report leaderboard.ImportReport
		err := c.callBoardRoute(ctx, http.MethodPost, "/import?period="+period, bytes.NewReader(part), &report)
		total.Imported, total.Banned, part = total.Imported+report.Imported, total.Banned+report.Banned, nil
		return err
	}
	_, err = readRows(term, "importing", file, d, func(e leaderboard.Entry) error {
		if part = leaderboard.JSONL.AppendEntry(part, &e); len(part) < importPartSize {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	return total, err
}
