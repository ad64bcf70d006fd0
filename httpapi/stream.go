package httpapi

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/internal/budget"
)

const (
	// heartbeatInterval is the time between comments on an event stream. They stop
	// proxies from closing it, and detect a client whose host is unreachable.
	heartbeatInterval = 15 * time.Second
	streamBufferSize  = 32 << 10
)

// sendStream sends 200 with a body of any length. Until the first 32 KiB have been
// sent, an error from produce becomes a problem response; later it aborts the stream.
func (x *exchange) sendStream(contentType string, produce func(io.Writer) error) error {
	if err := x.memory.Grow(streamBufferSize + streamOverheadSize); err != nil {
		return err
	}
	x.requestSize = x.memory.GetSize()
	body := bufio.NewWriterSize(&streamWriter{x: x, status: http.StatusOK, contentType: contentType}, streamBufferSize)
	if err := produce(body); err != nil {
		return err
	}
	if x.status == 0 && body.Buffered() == 0 {
		return x.sendResponse(http.StatusOK, contentType, nil)
	}
	return body.Flush()
}

// sendEvents sends server-sent events. Each call of sendEvent is one event, whose
// data must be one line. ctx is canceled when the client disconnects, its token is
// revoked or the server stops. An error before the first event becomes a problem response.
func (s *Server) sendEvents(x *exchange, produce func(ctx context.Context, sendEvent func(event string, data []byte) error) error) error {
	const contentType = "text/event-stream"
	ctx, cancel := context.WithCancel(x.ctx)
	defer cancel()
	defer context.AfterFunc(s.streamsCtx, cancel)()

	x.SetHeader("Cache-Control", "no-store")
	x.SetHeader("X-Accel-Buffering", "no") // nginx would buffer the events.
	if x.method == http.MethodHead {
		return x.sendResponse(http.StatusOK, contentType, nil)
	}
	// The stream's account replaces the request's, since it has no timeout.
	memory, baseSize := s.opts.BufferBudget.NewAccount(budget.Stream), streamOverheadSize+x.requestSize
	defer memory.Release()
	if err := memory.Resize(baseSize); err != nil {
		return err
	}
	x.requestSize = 0
	x.NotifyOnClose(cancel)
	secret, board := auth.ParseBearerToken(x.GetHeader("Authorization")), x.getPathParam("board")
	output := &streamWriter{x: x, status: http.StatusOK, contentType: contentType}
	var outputMutex sync.Mutex
	writeFrame := func(frame []byte) error {
		outputMutex.Lock()
		defer outputMutex.Unlock()
		grant, err := s.authorizeToken(secret, x.route.scope)
		if err == nil && board != "" {
			err = grant.RequireBoard(board)
		}
		if err == nil {
			_, err = output.Write(frame)
		}
		if err != nil {
			cancel()
		}
		return err
	}

	var heartbeat sync.WaitGroup
	heartbeat.Go(func() {
		for ticks := time.Tick(heartbeatInterval); ctx.Err() == nil; {
			select {
			case <-ticks:
				_ = writeFrame([]byte(":\n\n")) // A failure cancels ctx.
			case <-ctx.Done():
			}
		}
	})
	defer heartbeat.Wait()
	defer cancel()

	err := produce(ctx, func(event string, data []byte) error {
		const copyCount = 3 // the producer's value, its JSON and the frame
		if err := memory.Resize(max(memory.GetSize(), baseSize+copyCount*len(data))); err != nil {
			return err
		}
		frame := x.getBuffer()
		if event != "" {
			frame = append(append(append(frame, "event: "...), event...), '\n')
		}
		return writeFrame(append(append(append(frame, "data: "...), data...), "\n\n"...))
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// streamWriter starts a streamed response at its first Write.
type streamWriter struct {
	x           *exchange
	status      int
	contentType string
	output      io.Writer
}

func (w *streamWriter) Write(p []byte) (int, error) {
	if w.output == nil {
		w.x.memory.Shrink(w.x.requestSize)
		w.x.startResponse(w.status, w.contentType)
		w.output, w.x.isStreaming = w.x.StartStream(w.status, w.contentType), true
	}
	n, err := w.output.Write(p)
	w.x.isDisconnected = err != nil
	return n, err
}
