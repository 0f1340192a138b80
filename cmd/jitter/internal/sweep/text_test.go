package sweep

import (
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

func TestGoldenText(t *testing.T) {
	both := runFake(t, true, "max=100us", func(s *Sweep) { s.Loads = []string{"cpu", "memory"} })
	onlyShortest := runFake(t, true, "max=20us")
	onlyShortest.Confirm = ""
	for name, r := range map[string]*Report{
		"passed.txt":        both,
		"only-shortest.txt": onlyShortest,
		"refused.txt":       runFake(t, false, "max=20us"),
		"no-limits.txt":     runFake(t, true, ""),
	} {
		var text strings.Builder
		testenv.Check(t, r.Text(&text))
		testenv.Golden(t, name, text.String())
	}
}
