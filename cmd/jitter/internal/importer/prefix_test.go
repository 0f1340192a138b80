package importer_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// prefixed gives the lines of text each of the prefixes in turn.
func prefixed(text string, prefixes ...string) string {
	var log strings.Builder
	for i, line := range slices.Collect(strings.Lines(text)) {
		log.WriteString(prefixes[i%len(prefixes)] + line)
	}
	return log.String()
}

// interleaved returns the log of two programs that print text in step.
func interleaved(text, first, second string) string {
	var log strings.Builder
	for line := range strings.Lines(strings.TrimSuffix(text, "\n") + "\n") {
		log.WriteString(first + line + second + line)
	}
	return log.String()
}

func everyFormat() map[string]string {
	all := samples()
	all["histogram"] = denseHistogram
	all["json"] = cyclictestJSON
	all["result"] = format1()
	return all
}

func TestTaggedLogsReadTheSame(t *testing.T) {
	for name, text := range everyFormat() {
		want := testenv.Must(importer.Parse([]byte(text), 0))
		for _, prefixes := range [][]string{
			{"rt-1  | "}, {"app_rt_1 | "}, {"\x1b[36mrt-1  | \x1b[0m"}, {"rt-1  | ", "rt-1      | "},
			{"rt-1  | 2027-01-01T10:00:00.123456789Z ", "rt-1  | 2027-01-01T10:00:01.000000001Z "},
			{"[2027-01-01T10:00:00.123Z] rt-1  | ", "[2027-01-01T10:00:01.456Z] rt-1  | "},
			{"host: "}, {"failover2.example.org: "}, {"10.0.0.7: "}, {"0: "}, {"max: "}, {"[pod/rt-7/main] "},
		} {
			log := prefixed(text, prefixes...)
			for _, log := range []string{log, strings.ReplaceAll(log, " \n", "\n"), "Attaching to rt-1\n" + log + "\nrt-1 exited with code 0\n"} {
				if got, err := importer.Parse([]byte(log), 0); err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%s after %q: %v", name, prefixes, err)
				}
			}
		}
	}
}

func TestSeveralSourcesAreRefusedByName(t *testing.T) {
	for name, text := range everyFormat() {
		for _, tt := range []struct{ format, want string }{
			{"rt-%d  | ", `"rt-%d |"`},
			{"rt-%d  | 2027-01-01T10:00:00.123456789Z ", `"rt-%d |"`},
			{"host%d: ", `"host%d:"`},
			{"10.0.0.10%d: ", `"10.0.0.10%d:"`},
			{"[pod/rt-%d/main] ", `"[pod/rt-%d/main]"`},
			{"[10.0.0.%d] ", `"[10.0.0.%d]"`},
			{"Jan  1 10:00:00 host%d run.sh[41]: ", `"host%d run.sh[41]:"`},
		} {
			first, second := fmt.Sprintf(tt.format, 1), fmt.Sprintf(tt.format, 2)
			for _, log := range []string{interleaved(text, first, second), prefixed(text, first) + "\n" + prefixed(text, second)} {
				_, err := importer.Parse([]byte(log), 0)
				message := fmt.Sprint(err)
				named := strings.Contains(message, fmt.Sprintf(tt.want, 1)) && strings.Contains(message, fmt.Sprintf(tt.want, 2))
				isJSON := strings.HasPrefix(text, "{") // which shows by itself that it is not one result
				if err == nil || (!named && !isJSON) {
					t.Errorf("%s after %q and %q: %v", name, first, second, err)
				}
			}
		}
	}
}

func TestLinesOfSeveralSourcesNeverMakeOnePass(t *testing.T) {
	for name, text := range passingTexts() {
		for _, prefixes := range [][]string{
			{"a: ", "b: "}, {"a-1  | ", "b-1  | "}, {"a: ", ""}, {"a.log:", "b.log:"}, {"10.0.0.100 ", "10.0.0.101 "},
		} {
			r, err := importer.Parse([]byte(prefixed(text, prefixes...)), 0)
			if err == nil && judged(r, "max=1s") == jitter.Pass {
				t.Errorf("%s passes after %q", name, prefixes)
			}
		}
	}
}

func TestOtherLinesInATaggedLog(t *testing.T) {
	log := prefixed(denseHistogram, "rt-1  | ")
	amid := func(line string) string { return strings.Replace(log, "rt-1  | # Total", line+"\nrt-1  | # Total", 1) }
	for _, text := range []string{
		amid("load-1  | stress-ng: info:  [1] dispatching hogs: 4 cpu"),
		"db-1  | listening on port 5432\n" + log,
		editedSample("summary-only.txt", "T: 0", "root@rt1:~# T: 0"),
		prefixed(samples()["summary-only.txt"], "I0101 10:00:00.1 x ", "I0101 10:00:01.2 x "),
	} {
		r, err := load(t, text)
		if err != nil || judged(r, "max=1s") != jitter.Pass {
			t.Errorf("%s\ngives %v, %+v", text, err, r)
		}
	}
	wantIncomplete(t, amid("rt-2  | WARN: Could not set CPU affinity"), "rt-2 | WARN")
	wantIncomplete(t, log+"rt-1  | WARN: a new warning\n", "a new warning")
	wantIncomplete(t, log+"rt-1 exited with code 137\n", "code 137")
	wantIncomplete(t, log+"pdsh@head: rt2: ssh exited with exit code 255\n", "code 255")
	wantIncomplete(t, "$ pdsh -w rt1 cyclictest -q -h 400 -D 12h\n"+prefixed(denseHistogram, "rt1: "), "too few cycles")
}
