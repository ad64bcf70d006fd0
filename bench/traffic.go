//go:build linux

package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tollboard/tollboard/internal/number"
)

// traffic makes requests from a template, and checks their replies.
//
// A template holds placeholders, each filled with digits of a fixed width:
//
//	{k}       a key below keyCount, zero-padded to 12 digits as in valkey-benchmark
//	{v}       a random value below a million
//	{i}       the request's serial number
//	{now}     the time in milliseconds
//	{cutoff}  {now} minus one minute
type traffic struct {
	template     []byte
	placeholders []placeholder
	isHTTP       bool
	// command is the unexpanded command of RESP traffic.
	command string
	// getReplyLength returns the length of the first reply, or 0 if it is incomplete.
	getReplyLength func([]byte) int
	isValidReply   func([]byte) bool

	keyCount     int
	distribution keyDistribution
	serial       uint64
	source       rand.PCG
	rng          *rand.Rand
	zipf         *rand.Zipf
}

type keyDistribution uint8

const (
	uniform    keyDistribution = iota
	sequential                 // each {k} takes the next key, for filling
	skewed
)

// placeholder is a range of the template that is filled for each request. Its kind is the byte that
// the range holds until it is filled.
type placeholder struct {
	kind       byte
	start, end int
}

const (
	placeholderKey = 1 + iota
	placeholderValue
	placeholderSerial
	placeholderNow
	placeholderCutoff
)

var placeholderExpander = strings.NewReplacer(
	"{k}", strings.Repeat("\x01", 12), "{v}", strings.Repeat("\x02", 7), "{i}", strings.Repeat("\x03", 10),
	"{now}", strings.Repeat("\x04", 13), "{cutoff}", strings.Repeat("\x05", 13))

func newTraffic(template []byte) *traffic {
	t := &traffic{template: template, keyCount: 1}
	t.rng = rand.New(&t.source)
	for i, c := range template {
		if c > placeholderCutoff {
			continue
		} else if i == 0 || template[i-1] != c {
			t.placeholders = append(t.placeholders, placeholder{kind: c, start: i})
		}
		t.placeholders[len(t.placeholders)-1].end = i + 1
	}
	return t
}

// newRESPTraffic is RESP traffic whose replies start with expected and are not null.
func newRESPTraffic(line, expected string) *traffic {
	args := strings.Fields(placeholderExpander.Replace(line))
	template := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		template = fmt.Appendf(template, "$%d\r\n%s\r\n", len(arg), arg)
	}
	t := newTraffic(template)
	t.command, t.getReplyLength = line, getRESPReplyLength
	t.isValidReply = func(reply []byte) bool { return bytes.HasPrefix(reply, []byte(expected)) && reply[1] != '-' }
	return t
}

// newHTTPTraffic is HTTP traffic whose replies are a success or a 429, and contain expected.
func newHTTPTraffic(line, body, expected string, headers ...string) *traffic {
	body = placeholderExpander.Replace(body)
	head := append([]string{line + " HTTP/1.1", "Host: localhost"}, headers...)
	if body != "" {
		head = append(head, fmt.Sprint("Content-Length: ", len(body)))
	}
	t := newTraffic([]byte(placeholderExpander.Replace(strings.Join(head, "\r\n")) + "\r\n\r\n" + body))
	t.isHTTP, t.getReplyLength = true, getHTTPResponseLength
	t.isValidReply = func(reply []byte) bool {
		status := string(reply[len("HTTP/1.1 "):][:3])
		return (status[0] == '2' || status == "429") && bytes.Contains(reply, []byte(expected))
	}
	return t
}

// rejectReplies makes a reply that contains substring invalid.
func (t *traffic) rejectReplies(substring string) *traffic {
	isValidReply, rejected := t.isValidReply, []byte(substring)
	t.isValidReply = func(reply []byte) bool { return isValidReply(reply) && !bytes.Contains(reply, rejected) }
	return t
}

// seedRNG gives each row its own random sequence, equal on both sides. Otherwise a row would
// repeat an earlier one's writes, which would then change nothing.
func (t *traffic) seedRNG(row string) {
	if t != nil {
		t.source.Seed(uint64(crc32.ChecksumIEEE([]byte(row))), 1)
	}
}

func (t *traffic) withKeys(keys int, distribution keyDistribution) *traffic {
	t.keyCount, t.distribution = keys, distribution
	if distribution == skewed {
		t.zipf = rand.NewZipf(t.rng, 1.1, 1, uint64(keys-1))
	}
	return t
}

func (t *traffic) appendRequests(dst []byte, n int) []byte {
	now := uint64(time.Now().UnixMilli())
	for range n {
		dst = append(dst, t.template...)
		filled := dst[len(dst)-len(t.template):]
		for _, h := range t.placeholders {
			for i, value := h.end-1, t.generateValue(h.kind, now); i >= h.start; i, value = i-1, value/10 {
				filled[i] = '0' + byte(value%10)
			}
			if h.kind != placeholderKey {
				filled[h.start] = '1' // A JSON number has no leading zeros.
			}
		}
	}
	return dst
}

func (t *traffic) generateValue(kind byte, now uint64) uint64 {
	switch {
	case kind == placeholderNow:
		return now
	case kind == placeholderCutoff:
		return now - 60_000
	case kind == placeholderValue:
		return t.rng.Uint64N(1_000_000)
	case kind == placeholderSerial:
		t.serial++
		return t.serial
	case t.distribution == sequential:
		t.serial++
		return t.serial % uint64(t.keyCount)
	case t.distribution == skewed:
		return t.zipf.Uint64()
	default:
		return t.rng.Uint64N(uint64(t.keyCount))
	}
}

func getRESPReplyLength(in []byte) int {
	end := 0
	for values := int64(1); values > 0; values-- {
		lineLen := bytes.IndexByte(in[end:], '\n') + 1
		if lineLen == 0 {
			return 0
		}
		line := in[end : end+lineLen-2]
		end += lineLen
		switch n, _ := number.ParseInt(line[1:]); {
		case line[0] == '*':
			values += max(n, 0)
		case line[0] == '$' && n >= 0:
			if end += int(n) + 2; end > len(in) {
				return 0
			}
		}
	}
	return end
}

func getHTTPResponseLength(in []byte) int {
	head, body, hasHeader := bytes.Cut(in, []byte("\r\n\r\n"))
	_, after, _ := bytes.Cut(head, []byte("Content-Length: "))
	digits, _, _ := bytes.Cut(after, []byte("\r"))
	length, _ := number.ParseInt(digits)
	if !hasHeader || len(body) < int(length) {
		return 0
	}
	return len(in) - len(body) + int(length)
}
