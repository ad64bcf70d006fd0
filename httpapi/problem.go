package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/tollboard/tollboard/httpapi/internal/transport"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/budget"
)

const problemContentType = "application/problem+json"

var statusByKind = map[apierror.Kind]int{
	apierror.Invalid:          http.StatusBadRequest,
	apierror.Unauthorized:     http.StatusUnauthorized,
	apierror.Forbidden:        http.StatusForbidden,
	apierror.NotFound:         http.StatusNotFound,
	apierror.MethodNotAllowed: http.StatusMethodNotAllowed,
	apierror.Timeout:          http.StatusRequestTimeout,
	apierror.Conflict:         http.StatusConflict,
	apierror.TooLarge:         http.StatusRequestEntityTooLarge,
	apierror.HeadersTooLarge:  http.StatusRequestHeaderFieldsTooLarge,
	apierror.Unavailable:      http.StatusServiceUnavailable,
	apierror.Full:             http.StatusInsufficientStorage,
}

// getErrorStatus returns the status of err's kind, or 500.
func getErrorStatus(err error) int {
	kind, _ := errors.AsType[apierror.Kind](err)
	return cmp.Or(statusByKind[kind], http.StatusInternalServerError)
}

// isUnexpected reports whether err has no kind. Such an error is logged, and its
// message is not sent to the client.
func isUnexpected(err error) bool {
	_, hasKind := errors.AsType[apierror.Kind](err)
	return !hasKind
}

// sendError sends err as a problem response. If a stream has already started, it is
// aborted instead, so that the client does not treat it as complete.
func (x *exchange) sendError(err error) {
	if x.status != 0 {
		if x.isStreaming {
			x.AbortStream()
		}
		return
	}
	if isUnexpected(err) {
		err = errInternal
	}
	body := appendProblem(x.getBuffer(), err)
	if strings.HasPrefix(x.path, "/redis") { // Upstash's clients display this member.
		body = append(appendString(append(body[:len(body)-1], `,"error":`...), err.Error()), '}')
	}
	if budgetErr := x.sendResponse(setErrorHeaders(x, err), problemContentType, append(body, '\n')); budgetErr != nil {
		x.sendError(budgetErr) // Its message is short, so this call succeeds.
	}
}

// setErrorHeaders sets the headers that accompany err, and returns its status.
func setErrorHeaders(response transport.ResponseWriter, err error) (status int) {
	if status = getErrorStatus(err); status == http.StatusUnauthorized {
		response.SetHeader("WWW-Authenticate", "Bearer")
	}
	if errors.Is(err, budget.ErrExhausted) || errors.Is(err, transport.ErrTooManyConnections) {
		response.SetHeader("Retry-After", "1")
		response.SetHeader("Connection", "close") // This frees the connection's share of the budget.
	}
	return status
}

// appendProblem appends err as RFC 9457 problem details, with its stable code.
func appendProblem(dst []byte, err error) []byte {
	status, code := getErrorStatus(err), cmp.Or(apierror.GetCode(err), apierror.GetCode(errInternal))
	dst = appendString(append(dst, `{"title":`...), http.StatusText(status))
	dst = appendInt(dst, `,"status":`, status)
	dst = appendString(append(dst, `,"code":`...), code)
	return append(appendString(append(dst, `,"detail":`...), err.Error()), '}')
}
