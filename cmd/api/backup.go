package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/store/embedded"
	"github.com/tollboard/tollboard/store/valkey"
)

type backupCommand struct {
	File string `arg:"" help:"Path of the backup file, or - for standard output."`
	clientFlags
}

// Run validates the backup while it downloads, and creates the file only if it is complete.
func (c *backupCommand) Run(ctx context.Context, term terminal) error {
	response, err := c.sendRequest(ctx, http.MethodGet, "/backup", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	size, err := strconv.ParseInt(response.Header.Get(httpapi.BackupSizeHeader), 10, 64)
	if err != nil {
		return fmt.Errorf("--url: the response of %s has no valid %s header", c.URL, httpapi.BackupSizeHeader)
	}

	download := func(out io.Writer) error {
		bar := term.newProgressBar("backing up", size)
		defer bar.Close()
		return journal.ReadBackup("the download", io.TeeReader(response.Body, io.MultiWriter(out, bar)), func([]byte) error { return nil })
	}
	if c.File == "-" {
		return download(term.stdout)
	}
	if err := replaceFile(c.File, download); err != nil {
		return err
	}
	_, err = fmt.Fprintf(term.stderr, "Wrote %s (%s).\n", c.File, humanize.IBytes(uint64(size)))
	return err
}

// replaceFile atomically replaces path, and leaves it unchanged if writeContents fails.
func replaceFile(path string, writeContents func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: pass a file path, or - for standard output", path)
	}
	temporaryFile, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temporaryFile.Name())
	if err := errors.Join(writeContents(temporaryFile), temporaryFile.Sync(), temporaryFile.Close()); err != nil {
		return err
	}
	return os.Rename(temporaryFile.Name(), path)
}

type restoreCommand struct {
	File    string `arg:"" help:"The backup, or - for standard input."`
	DataDir string `default:"./tollboard-data" help:"Directory to restore into. It must hold no data."`
	Store   string `placeholder:"URL" help:"Restore into this empty Valkey or Redis instead."`
}

func (c *restoreCommand) Run(ctx context.Context, term terminal) (err error) {
	file, size := os.Stdin, int64(-1)
	if c.File != "-" {
		if file, err = os.Open(c.File); err != nil {
			return err
		}
		defer file.Close()
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	defer context.AfterFunc(ctx, func() { file.Close() })()
	bar := term.newProgressBar("reading", size)
	backup, target := io.TeeReader(file, bar), c.DataDir

	if c.Store == "" {
		err = embedded.Restore(c.DataDir, file.Name(), backup)
	} else {
		target, err = "the store", c.restoreIntoStore(ctx, term, file.Name(), backup)
	}
	bar.Close()
	if errors.Is(err, journal.ErrNotEmpty) {
		return fmt.Errorf("%w, and a restore never overwrites: choose an empty target", err)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(term.stderr, "Restored %s into %s.\n", file.Name(), target)
	return err
}

func (c *restoreCommand) restoreIntoStore(ctx context.Context, term terminal, name string, backup io.Reader) error {
	target, err := valkey.Open(ctx, c.Store, valkey.Options{Logger: slog.New(slog.NewTextHandler(term.stderr, nil))})
	if err != nil {
		return err
	}
	defer target.Close()
	contents, err := embedded.LoadBackup(name, backup)
	if err != nil {
		return err
	}
	if err := target.DeleteMarkersIfEmpty(ctx); err != nil {
		return err
	}
	bar := term.newProgressBar("copying", 100)
	defer bar.Close()
	return contents.CopyTo(ctx, target, func(done, total int64) { _ = bar.Set64(100 * done / total) })
}
