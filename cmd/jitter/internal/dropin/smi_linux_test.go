//go:build amd64 || 386

package dropin

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/rttests"
	"github.com/takt/takt/internal/machine"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

// withRegisters prepares a run with --smi on one CPU, whose msr device is a file with that text.
func withRegisters(t *testing.T, flags, registers string) (r *Run, device string) {
	cpu := testenv.Must(rt.InheritedCPUs())[0]
	device = fmt.Sprintf("dev/cpu/%d/msr", cpu)
	r = &Run{Stdout: new(strings.Builder), Stderr: new(strings.Builder)}
	r.Options = testenv.Must(rttests.Parse(strings.Fields(fmt.Sprintf("cyclictest --default-system --smi -a%d %s", cpu, flags))))
	r.root = machine.Root(testenv.Tree(t, map[string]string{device: registers}))
	return r, r.root.Path(device)
}

func registersWith(smis uint32) []byte {
	return binary.LittleEndian.AppendUint64(make([]byte, 0x34), uint64(smis))
}

// A callbackWriter is a standard output that calls back with all that it has been given.
type callbackWriter struct {
	strings.Builder
	wrote func(all string)
}

func (w *callbackWriter) Write(b []byte) (int, error) {
	w.Builder.Write(b)
	w.wrote(w.String())
	return len(b), nil
}

func TestSMIsAreCountedFromTheStartOfTheRun(t *testing.T) {
	r, device := withRegisters(t, "-v -h1", string(registersWith(math.MaxUint32-1)))
	file := testenv.Must(os.OpenFile(device, os.O_WRONLY, 0))
	defer file.Close()
	ctx, stop := context.WithTimeout(t.Context(), 10*time.Second)
	defer stop()
	cycleWithFive := regexp.MustCompile(`(?m)^ +0: +\d+: +\d+       5$`)
	out := &callbackWriter{wrote: func(all string) {
		if strings.Contains(all, "       0:") { // the run has begun
			testenv.Must(file.WriteAt(registersWith(3), 0)) // five more, as the register wraps
		}
		if cycleWithFive.MatchString(all) {
			stop()
		}
	}}
	r.Stdout = out
	testenv.Must(r.Measure(ctx))
	if len(cycleWithFive.FindAllString(out.String(), -1)) != 1 || !strings.HasSuffix(out.String(), "\n# SMIs: 00005\n\n") {
		t.Errorf("\n%.2000s", out)
	}
	got := r.summary(r.threads)
	if !strings.HasSuffix(got, " SMI:       5\n") {
		t.Error(got)
	}
}

func TestSMIsWithoutACounterFailBeforeAnyOutput(t *testing.T) {
	r, device := withRegisters(t, "-q -l1", "")
	for _, want := range []string{"not supported on this processor", "msr module"} {
		done, err := r.Measure(t.Context())
		if done || err == nil || !strings.Contains(err.Error(), want) || fmt.Sprint(r.Stdout) != "" {
			t.Errorf("got %v and %q, want %q", err, r.Stdout, want)
		}
		testenv.Check(t, os.RemoveAll(device))
	}
}
