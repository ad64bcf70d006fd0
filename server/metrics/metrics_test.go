package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/server/metrics"
)

func TestScrape(t *testing.T) {
	registry := metrics.New("1.2.3")
	limit := registry.InstrumentRoute("POST", "/limit")
	limit(200, 10*time.Microsecond)
	limit(200, time.Second)
	limit(429, time.Millisecond)
	registry.InstrumentRoute("GET", "/unused")
	registry.RegisterHistogram("fsync_duration_seconds", "Help.")(2 * time.Second)
	registry.RegisterCounters("things_total", "Help.", []string{"kind"}, func(report metrics.Report) { report(7, "a\"b\n") })

	reply := httptest.NewRecorder()
	registry.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range []string{
		`tollboard_build_info{version="1.2.3"} 1`,
		`tollboard_http_request_duration_seconds_count{code="200",method="POST",route="/limit"} 2`,
		`tollboard_http_request_duration_seconds_bucket{code="200",method="POST",route="/limit",le="2.5e-05"} 1`,
		`tollboard_http_request_duration_seconds_count{code="429",method="POST",route="/limit"} 1`,
		`tollboard_fsync_duration_seconds_sum 2`,
		`tollboard_things_total{kind="a\"b\n"} 7`,
	} {
		assert.Contains(t, reply.Body.String(), line+"\n")
	}
	assert.NotContains(t, reply.Body.String(), `route="/unused"`)
	assert.Zero(t, testing.AllocsPerRun(10, func() { limit(200, time.Millisecond) }))
}
