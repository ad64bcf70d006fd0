package journal_test

import (
	"fmt"
	"log"
	"log/slog"

	"github.com/tollboard/tollboard/engine/journal"
	"github.com/tollboard/tollboard/engine/journal/crashfs"
)

func Example() {
	dir := crashfs.New() // or journal.OpenDir(path)
	open := func() *journal.Log {
		l, err := journal.Open(dir, journal.Options{Logger: slog.New(slog.DiscardHandler)}, func(record []byte) error {
			fmt.Printf("replayed %q\n", record)
			return nil
		})
		if err != nil {
			log.Fatal(err)
		}
		return l
	}

	first := open()
	if err := first.Wait(first.Append([]byte("ada scored 42"))); err != nil {
		log.Fatal(err)
	}
	first.Close()

	open().Close()
	// Output: replayed "ada scored 42"
}
