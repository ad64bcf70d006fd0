// Package metrics exports the service's counters to Prometheus. No label takes
// its value from a request: routes are patterns, and policies are definitions.
package metrics

import (
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const namespace = "tollboard"

// latencyBuckets range from an in-memory decision to a slow disk, in seconds.
var latencyBuckets = []float64{.000025, .0001, .00025, .001, .0025, .01, .025, .1, .25, 1, 5}

// Registry holds the metrics of one service.
type Registry struct {
	registry *prometheus.Registry
	requests *prometheus.HistogramVec
}

// New returns a registry with the metrics of the process and the Go runtime.
func New(version string) *Registry {
	r := &Registry{
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Name: "http_request_duration_seconds", Buckets: latencyBuckets,
			Help: "Time from reading a request until its response is ready.",
		}, []string{"method", "route", "code"}),
	}
	r.registry.MustRegister(r.requests, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	r.RegisterGauges("build_info", "The running version.", []string{"version"}, func(report Report) { report(1, version) })
	return r
}

// Handler serves the metrics.
func (r *Registry) Handler() http.Handler {
	return promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{})
}

// InstrumentRoute returns the function that records one route's requests.
func (r *Registry) InstrumentRoute(method, pattern string) func(status int, elapsed time.Duration) {
	// A lookup by labels costs more than an observation, and creating
	// every series in advance would export hundreds that stay at zero.
	var byStatus [600]atomic.Pointer[prometheus.Observer]
	return func(status int, elapsed time.Duration) {
		series := byStatus[status].Load()
		if series == nil {
			series = new(r.requests.WithLabelValues(method, pattern, strconv.Itoa(status)))
			byStatus[status].Store(series)
		}
		(*series).Observe(elapsed.Seconds())
	}
}

// RegisterHistogram adds a histogram, and returns the function that records in it.
func (r *Registry) RegisterHistogram(name, help string) func(time.Duration) {
	histogram := prometheus.NewHistogram(prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: latencyBuckets})
	r.registry.MustRegister(histogram)
	return func(elapsed time.Duration) { histogram.Observe(elapsed.Seconds()) }
}

// Report records the value of one series.
type Report func(value float64, labelValues ...string)

// RegisterCounters adds counters whose values read reports at each scrape.
func (r *Registry) RegisterCounters(name, help string, labels []string, read func(Report)) {
	r.registerFamily(prometheus.CounterValue, name, help, labels, read)
}

// RegisterGauges adds gauges whose values read reports at each scrape.
func (r *Registry) RegisterGauges(name, help string, labels []string, read func(Report)) {
	r.registerFamily(prometheus.GaugeValue, name, help, labels, read)
}

func (r *Registry) registerFamily(kind prometheus.ValueType, name, help string, labels []string, read func(Report)) {
	r.registry.MustRegister(&metricFamily{prometheus.NewDesc(namespace+"_"+name, help, labels, nil), kind, read})
}

type metricFamily struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	read func(Report)
}

func (f *metricFamily) Describe(descs chan<- *prometheus.Desc) { descs <- f.desc }

func (f *metricFamily) Collect(metrics chan<- prometheus.Metric) {
	f.read(func(value float64, labelValues ...string) {
		metrics <- prometheus.MustNewConstMetric(f.desc, f.kind, value, labelValues...)
	})
}
