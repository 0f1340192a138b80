package report

import (
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/synthetic"
)

func TestTheMinimumLatencyIsNotShown(t *testing.T) {
	r := synthetic.Result(1, 1, time.Minute, 5000)
	r.Threads[0].Missed = 1
	r.Threads[0].Latency.Min = 26
	for form, out := range map[string]string{"text": render(t, Text, r), "page": render(t, HTML, r), "live view": Frame(r, 0)} {
		if strings.Contains(out, " 26ns") || strings.Contains(out, ">26ns<") || !strings.Contains(out, "mean") {
			t.Errorf("the %s should have the table, but not that minimum:\n%s", form, out)
		}
	}
}
