package main

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/takt/takt/ticker"
	"github.com/takt/takt/ticker/pace"
)

func TestSlowAnswersDoNotLowerTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		begin := time.Now()
		latency, _, err := generate(t.Context(), pace.LoadConfig{Rate: ticker.PerSecond(30)}, 301, func() error {
			time.Sleep(2 * time.Second)
			return nil
		})
		if err != nil || time.Since(begin) != 12*time.Second {
			t.Errorf("%v after %v", err, time.Since(begin))
		}
		if latency.TotalCount() != 301 || !latency.ValuesAreEquivalent(latency.ValueAtPercentile(99), 2e9) {
			t.Errorf("%d latencies, p99 %d ns", latency.TotalCount(), latency.ValueAtPercentile(99))
		}
	})
}

func TestFailuresAreCounted(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	request := func() error { return get(server.Client(), server.URL) }
	_, failed, err := generate(t.Context(), pace.LoadConfig{Rate: ticker.PerSecond(30)}, 3, request)
	if err != nil || failed != 3 {
		t.Errorf("%d failed, %v", failed, err)
	}
}
