package transport

import (
	"bufio"
	"io"
	"net/http/httputil"

	"github.com/valyala/fasthttp"
)

// responseStream writes a response of unknown length directly to the connection,
// on the handler's goroutine. fasthttp's own streaming would need a second
// goroutine and a pipe for each response.
type responseStream struct {
	output    *bufio.Writer
	body      io.Writer // frames its input and writes it to output
	isChunked bool
	err       error // the first failure
}

func startResponseStream(conn io.Writer, request *fasthttp.RequestHeader, response *fasthttp.ResponseHeader) *responseStream {
	stream := &responseStream{output: bufio.NewWriter(conn)}
	if request.ConnectionClose() || !request.IsHTTP11() {
		response.SetConnectionClose()
	}
	if request.IsHTTP11() {
		response.SetContentLength(chunkedLength)
	} else {
		response.SetContentLength(untilCloseLength)
		response.Del("Transfer-Encoding")
	}
	switch {
	case request.IsHead():
		stream.body = io.Discard
	case request.IsHTTP11():
		stream.body, stream.isChunked = httputil.NewChunkedWriter(stream.output), true
	default:
		stream.body = stream.output
	}
	stream.err = response.Write(stream.output)
	return stream
}

func (s *responseStream) Write(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.body.Write(p)
	}
	if s.err == nil {
		s.err = s.output.Flush()
	}
	return n, s.err
}

// Close terminates the response. After an error the connection must be closed.
func (s *responseStream) Close() error {
	if s.err != nil {
		return s.err
	}
	if s.isChunked {
		_, _ = s.output.WriteString("0\r\n\r\n") // Flush returns any failure.
	}
	return s.output.Flush()
}
