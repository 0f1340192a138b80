package importer_test

import (
	"strings"
	"testing"

	"github.com/takt/takt/jitter"
)

func TestRunIsCheckedAgainstItsCommandLine(t *testing.T) {
	all := samples()
	summary := strings.ReplaceAll(all["cyclictest-ctrlc.txt"], "^C", "") // 52,000 cycles of 1 ms
	top := all["timerlat-top-quiet.txt"]                                 // ten minutes on CPUs 2 and 3
	for _, tt := range []struct{ command, text, note string }{
		{"timeout 52 cyclictest -m -S -p80 -D 12h -q", summary, "too few cycles"},
		{"cyclictest -t3 -l100000000", summary, "too few cycles"},
		{"cyclictest -q -h 400 -i200 --duration=12h", denseHistogram, "too few cycles"},
		{"rtla timerlat top -c 2-3 -d 12h -q", top, "600 of the 43200 seconds"},
		{"rtla timerlat top -c 2-5", top, "CPU 4"},
		{"cyclictest -t3 -D 52", summary, ""},
		{"cyclictest -t3 -D 12h -l 52000", summary, ""},
		{"cyclictest -t3 -D 52 | grep -l100000000 T", summary, ""},
		{"cyclictest -t3 -M -D 12h", summary, ""},
		{"cyclictest -D 12h\n$ sudo cyclictest -t3", summary, ""},
		{"taskset -c 0 rtla timerlat top -c 2,3 -d 10m -q", top, ""},
		{"taskset -c 0 rtla timerlat top", top, ""},
	} {
		text := "$ " + tt.command + "\n" + tt.text
		if tt.note != "" {
			wantIncomplete(t, text, tt.note)
			continue
		}
		r, err := load(t, text)
		if err != nil || judged(r, "max=1s") != jitter.Pass {
			t.Errorf("%s gives %v, %+v", tt.command, err, r)
		}
	}
}
