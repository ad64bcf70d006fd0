package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tollboard/tollboard/internal/duration"
)

// These are the flag types that kong has no parser for.

// address is HOST:PORT, :PORT for every interface, or PORT for loopback.
type address string

func (a *address) UnmarshalText(text []byte) error { //nolint:unparam // It implements encoding.TextUnmarshaler.
	*a = address(text)
	if _, err := strconv.Atoi(string(text)); err == nil {
		*a = "127.0.0.1:" + *a
	}
	return nil
}

// logFormat is text or json, in any case.
type logFormat string

func (f *logFormat) UnmarshalText(text []byte) error {
	*f = logFormat(strings.ToLower(string(text)))
	if *f != "text" && *f != "json" {
		return fmt.Errorf("must be text or json, got %q", text)
	}
	return nil
}

// durationFlag is a duration in the API's syntax.
type durationFlag struct{ duration.Duration }

func (d *durationFlag) UnmarshalText(text []byte) (err error) {
	d.Duration, err = duration.Parse(string(text))
	return err
}

// byteSize is a size whose units are powers of 1024, as in redis.conf.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	size := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(string(text)), "b"), "i")
	if strings.ContainsAny(size, "kmgt") {
		size += "i"
	}
	// humanize.ParseBytes would parse 1,5GB as 15GB.
	n, err := humanize.ParseBytes(size)
	if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(size, ",") {
		return fmt.Errorf("must be a size such as 256MB or 1.5GB, got %q", text)
	}
	*s = byteSize(n)
	return nil
}
