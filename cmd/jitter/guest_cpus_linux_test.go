package main

import (
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

const briefRunFlags = " --duration 200ms --limit max=1h"

// expectOutput runs a shell command in a cgroup. It must succeed, and print each of the texts, however it wraps them.
func expectOutput(t *testing.T, cgroup, command string, texts ...string) {
	t.Helper()
	p := guest.StartIn(t, cgroup, "sh", "-c", command)
	code := p.Wait()
	out := strings.Join(strings.Fields(p.Stdout()), " ")
	for _, text := range texts {
		if code != 0 || !strings.Contains(out, text) {
			t.Errorf("%s: exit code %d, want 0 and %q", command, code, text)
		}
	}
}

func TestGuestChoosesCPUs(t *testing.T) {
	guest.Only(t)
	for command, want := range map[string]string{
		"jitter --period 5ms":                         "CPUs 2-3 (isolated) Period",
		"jitter --profile telco --limit duration=1ms": "CPUs 2-3 (isolated) Period",
		"jitter --period 5ms --cpus all":              "CPUs 0-3 Period",
		"jitter --period 5ms --cpus 0-1":              "CPUs 0-1; not the isolated 2-3 Period",
		"taskset -c 1 jitter --period 5ms":            "CPUs 1; not the isolated 2-3 Period",
		"taskset -c 1,2 jitter --period 5ms":          "CPUs 2 (isolated); not the isolated 3 Period",
		"taskset -c 2,3 jitter --period 5ms":          "CPUs 2-3 (isolated) Period",
	} {
		expectOutput(t, rootCgroup, command+briefRunFlags, "Verdict: PASS", want)
	}
}

func TestGuestChoosesCPUsForEachMethod(t *testing.T) {
	guest.Only(t)
	for _, method := range []string{"callback", "isolated", "ticker"} {
		expectOutput(t, rootCgroup, "jitter --period 5ms --method "+method+briefRunFlags, "CPUs 3 (isolated)")
	}
	expectOutput(t, rootCgroup, "jitter --method poll"+briefRunFlags, "CPUs 2-3 (isolated) Polling")
	expectOutput(t, rootCgroup, "taskset -c 1 jitter --method poll"+briefRunFlags, "CPUs 1;", "2-3 is left out")
	r := testenv.Must(jitter.Measure(t.Context(), jitter.Config{Rate: ticker.Every(5e6), Duration: 100e6}))
	if r.Setup.CPUs.String() != "2-3" {
		t.Errorf("Measure took CPU %v", r.Setup.CPUs)
	}
}

func TestGuestChoosesCPUsAlikeInEachCommand(t *testing.T) {
	guest.Only(t)
	expectOutput(t, rootCgroup, "jitter --period 5ms --load cpu --verbose"+briefRunFlags, "CPUs 2-3 (isolated)", "load-cpus=0-1")
	expectOutput(t, rootCgroup, "jitter audit --json - 2>/dev/null", `"cpus": "2-3"`)
	expectOutput(t, rootCgroup, "taskset -c 1 jitter audit --json - 2>/dev/null", `"cpus": "1"`)
	expectOutput(t, rootCgroup, "jitter sweep --period 5ms --duration 15s", "on CPU 3:")
	// cyclictest keeps to the CPUs that it inherits.
	expectOutput(t, rootCgroup, "jitter cyclictest -q -l 5 -a --json=/proc/self/fd/1", `"cpu": 0`)
}

func TestGuestChoosesCPUsOfAPartition(t *testing.T) {
	guest.Only(t)
	partition := guest.Cgroup(t)
	guest.Write(t, partition+"/cpuset.cpus", "1")
	guest.Set(t, partition+"/cpuset.cpus.partition", "isolated")
	expectOutput(t, partition, "jitter --period 5ms"+briefRunFlags, "Verdict: PASS", "CPUs 1 (isolated); not the isolated 2-3")
	expectOutput(t, rootCgroup, "jitter --period 5ms"+briefRunFlags, "Verdict: PASS", "CPUs 2-3 (isolated); not the isolated 1")
}
