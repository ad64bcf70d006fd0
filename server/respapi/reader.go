package respapi

import (
	"io"
	"strings"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/internal/number"
)

// Limits on requests. The lower limits before AUTH bound the memory that an
// unauthenticated client can use.
const (
	maxLineLen             = 64 << 10
	maxRequestLen          = 1 << 30
	argOverhead            = 16
	maxArgs                = maxRequestLen / argOverhead
	maxUnauthenticatedArgs = 10
	maxUnauthenticatedBulk = 16 << 10
	initialBufferLen       = 4 << 10
	maxReusedArgsLen       = 1 << 10
	// bufferCopyCount counts a reader's buffer and the strings of its last two reads.
	bufferCopyCount = 3
)

// protocolError is input after which the stream cannot be parsed.
type protocolError string

func (e protocolError) Error() string { return "ERR Protocol error: " + string(e) }

// reader parses commands from a stream. Each read is copied to one immutable
// string, and arguments are substrings of it, so a read costs one allocation
// regardless of its number of commands.
type reader struct {
	source io.Reader
	buffer []byte
	// textSize is the length of the latest string. previousTextSize is that of the
	// one before, while a command that began there is in use.
	textSize, previousTextSize int
	// pending is the unparsed suffix of the latest string.
	pending string
	args    []string
	batch   [][]string
	// isNonBlocking is set while parsing further commands of a batch, when a read returns
	// errIncomplete instead of waiting.
	isNonBlocking bool

	memory budget.Account
	// pinnedSize is the memory of other strings that the arguments refer to.
	pinnedSize int
	// isBetweenCommands is set during a read for the first byte of a command.
	isBetweenCommands bool
}

// readCommand returns the next command. The slice is valid until the next call.
func (r *reader) readCommand(isUnauthenticated bool) ([]string, error) {
	if r.args = r.args[:0]; cap(r.args) > maxReusedArgsLen {
		r.args = nil
	}
	r.previousTextSize = 0
	if r.pinnedSize > 0 {
		clear(r.args[:cap(r.args)])
		r.pending, r.pinnedSize = strings.Clone(r.pending), 0
	}
	for len(r.args) == 0 {
		var err error
		switch {
		case r.pending == "":
			clear(r.args[:cap(r.args)]) // An idle client must not pin its last request.
			r.isBetweenCommands = true
			err = r.readMore()
			r.isBetweenCommands = false
		case r.pending[0] == '*':
			err = r.readArray(isUnauthenticated)
		default:
			err = r.readInline()
		}
		if err != nil {
			return nil, err
		}
	}
	return r.args, nil
}

// releaseBuffers frees the buffers, between commands.
func (r *reader) releaseBuffers() {
	*r = reader{source: r.source, memory: r.memory}
	r.memory.Release()
}

// reserveMemory resizes the account for a buffer of bufferSize bytes, the current
// arguments, and extraSize bytes more.
func (r *reader) reserveMemory(bufferSize, extraSize int) error {
	return resizeAccount(&r.memory, bufferCopyCount*bufferSize+argOverhead*cap(r.args)+r.pinnedSize+extraSize)
}

// readMore adds at least one byte to what is pending.
func (r *reader) readMore() error { return r.readAtLeast(len(r.pending) + 1) }

// readAtLeast reads until n bytes are pending.
func (r *reader) readAtLeast(n int) (err error) {
	switch {
	case r.isNonBlocking:
		return errIncomplete
	case n > maxLineLen:
		return r.readLargeInput(n)
	}
	bufferSize := len(r.buffer)
	if bufferSize < n {
		bufferSize = max(initialBufferLen, min(2*n, maxLineLen))
	}
	if err := r.reserveMemory(bufferSize, 0); err != nil {
		return err
	}
	if bufferSize > len(r.buffer) {
		r.buffer = make([]byte, bufferSize)
	}
	filled := copy(r.buffer, r.pending)
	for readCount := 0; filled < n && err == nil; filled += readCount {
		readCount, err = io.ReadAtLeast(r.source, r.buffer[filled:], 1)
	}
	if len(r.args) > 0 { // A command has begun in the last string.
		r.pinnedSize += r.previousTextSize
		r.previousTextSize = r.textSize
	}
	r.pending, r.textSize = string(r.buffer[:filled]), filled
	if filled == len(r.buffer) && filled < maxLineLen && r.reserveMemory(2*filled, 0) == nil {
		r.buffer = make([]byte, 2*filled)
	}
	return err
}

func (r *reader) readLine(tooLong protocolError) (string, error) {
	for {
		if end := strings.IndexByte(r.pending, '\n'); end >= 0 {
			line := r.pending[:end]
			r.pending = r.pending[end+1:]
			return strings.TrimSuffix(line, "\r"), nil
		}
		if len(r.pending) > maxLineLen {
			return "", tooLong
		}
		if err := r.readMore(); err != nil {
			return "", err
		}
	}
}

// readLength reads a line such as "$5", and reports whether it is well formed.
func (r *reader) readLength(tooLong protocolError) (n int64, ok bool, err error) {
	// Most lengths are a digit or two, and are already buffered.
	if p := r.pending; len(p) > 4 && p[1]-'1' < 9 {
		if p[2] == '\r' && p[3] == '\n' {
			r.pending = p[4:]
			return int64(p[1] - '0'), true, nil
		} else if p[2]-'0' < 10 && p[3] == '\r' && p[4] == '\n' {
			r.pending = p[5:]
			return int64(10*(p[1]-'0') + p[2] - '0'), true, nil
		}
	}
	line, err := r.readLine(tooLong)
	if err == nil {
		n, ok = number.ParseInt(line[1:])
	}
	return n, ok, err
}

func (r *reader) readArray(isUnauthenticated bool) error {
	count, ok, err := r.readLength("too big mbulk count string")
	switch {
	case err != nil:
		return err
	case !ok || count > maxArgs:
		return protocolError("invalid multibulk length")
	case isUnauthenticated && count > maxUnauthenticatedArgs:
		return protocolError("unauthenticated multibulk length")
	}
	remainingSize := maxRequestLen - count*argOverhead
	for range count {
		if r.pending == "" {
			if err := r.readMore(); err != nil {
				return err
			}
		}
		if r.pending[0] != '$' {
			return protocolError("expected '$', got '" + r.pending[:1] + "'")
		}
		length, ok, err := r.readLength("too big bulk count string")
		switch remainingSize -= length; {
		case err != nil:
			return err
		case !ok || length < 0 || length > engine.MaxStringLen:
			return protocolError("invalid bulk length")
		case isUnauthenticated && length > maxUnauthenticatedBulk:
			return protocolError("unauthenticated bulk length")
		case remainingSize < 0:
			return protocolError("request larger than 1 GB")
		}
		if int(length)+2 > len(r.pending) {
			if err := r.readAtLeast(int(length) + 2); err != nil {
				return err
			}
		}
		r.args = append(r.args, r.pending[:length])
		r.pending = r.pending[length+2:]
	}
	return nil
}

// readLargeInput allocates as the bytes arrive, not for the declared length n.
func (r *reader) readLargeInput(n int) error {
	if err := r.reserveMemory(maxLineLen, 0); err != nil {
		return err
	}
	if len(r.buffer) < maxLineLen {
		r.buffer = make([]byte, maxLineLen)
	}
	text := r.pending
	for len(text) < n {
		capacity := max(2*len(text), 2*maxLineLen)
		if 2*capacity > n { // A final small step would need 2*n bytes at once.
			capacity = n
		}
		if err := r.reserveMemory(len(r.buffer), len(text)+capacity); err != nil {
			return err
		}
		var grown strings.Builder
		grown.Grow(capacity)
		grown.WriteString(text)
		_ = r.reserveMemory(len(r.buffer), capacity) // Shrinking cannot fail.
		for grown.Len() < capacity {
			readCount, err := io.ReadAtLeast(r.source, r.buffer[:min(len(r.buffer), capacity-grown.Len())], 1)
			if err != nil {
				return err
			}
			grown.Write(r.buffer[:readCount])
		}
		text = grown.String()
	}
	r.pending = text
	r.pinnedSize += len(text)
	return nil
}
