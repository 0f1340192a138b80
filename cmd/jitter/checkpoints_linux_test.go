package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/guest"
	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/jitter"
)

// startEndless starts a run that makes frequent checkpoints, and has a directory "out". Its standard error goes to the file "log".
func startEndless(t *testing.T, flags string) *process {
	p := prepare(t, strings.Fields("--duration 0 --period 5ms --policy other --trace off "+flags)...)
	p.Env = append(p.Env, "TAKT_TEST_HURRY=1", "TMPDIR="+p.Dir)
	log := testenv.Must(os.Create(filepath.Join(p.Dir, "log")))
	defer log.Close()
	p.Stderr = log
	testenv.Check(t, os.Mkdir(filepath.Join(p.Dir, "out"), 0o700))
	testenv.Check(t, p.Start())
	return p
}

func (p *process) awaitLog(t *testing.T, text string) {
	t.Helper()
	eventually(t, text, func() bool { return strings.Contains(p.file("log"), text) })
}

func (p *process) move(t *testing.T, from, to string) {
	testenv.Check(t, os.Rename(filepath.Join(p.Dir, from), filepath.Join(p.Dir, to)))
}

func (p *process) interrupt(t *testing.T) (code int) {
	testenv.Check(t, p.Process.Signal(syscall.SIGINT))
	return p.wait()
}

func TestAFailingCheckpointIsReportedAtOnce(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--json", "--metrics"} {
		p := startEndless(t, flag+" out/file")
		eventually(t, "a checkpoint", func() bool { return p.has("out/file") })
		p.move(t, "out", "away")
		p.awaitLog(t, flag+": cannot write out/file: no such file or directory")
		lines := strings.Count(p.file("log"), "\n")
		eventually(t, "more progress", func() bool { return strings.Count(p.file("log"), "\n") > lines+3 })
		p.move(t, "away", "out")
		p.awaitLog(t, flag+": checkpoints are written again")
		code := p.interrupt(t)
		if code != exitOK || strings.Count(p.file("log"), "cannot write") != 1 {
			t.Errorf("%s: exit code %d, want 0 and one notice:\n%s", flag, code, p.file("log"))
		}
	}
}

func TestFailingSamplesAreReportedAtOnce(t *testing.T) {
	p := startEndless(t, "--samples "+testenv.File(t, "/dev/full"))
	p.awaitLog(t, "--samples: cannot write /dev/full: no space")
	code := p.interrupt(t)
	if code != exitError {
		t.Errorf("exit code %d", code)
	}
}

// expectSavedElsewhere ends a run whose file is failing. The whole result must be in the file that the error names.
func expectSavedElsewhere(t *testing.T, p *process) {
	t.Helper()
	code := p.interrupt(t)
	named := regexp.MustCompile(`saved as JSON in (\S+)`).FindStringSubmatch(p.file("log"))
	if code != exitError || named == nil || !strings.Contains(p.stdout.String(), "Verdict") {
		t.Fatalf("exit code %d\n%s%s", code, &p.stdout, p.file("log"))
	}
	r := p.result(t, filepath.Base(named[1]))
	if r.Ending != jitter.Complete || r.Threads[0].Cycles == 0 {
		t.Errorf("the run that was saved elsewhere is %s, with %v cycles", r.Ending, r.Threads[0].Cycles)
	}
}

func TestAResultThatCannotBeWrittenIsSavedElsewhere(t *testing.T) {
	for _, flag := range []string{"--json", "--html"} {
		p := startEndless(t, flag+" out/file")
		p.awaitLog(t, ": max ")
		p.move(t, "out", "away")
		expectSavedElsewhere(t, p)
	}
}

func TestAFileWithoutCheckpointsIsReportedAtTheStart(t *testing.T) {
	p := prepare(t, "--duration", "50ms", "--json", "run.json").unprivileged(t).write(t, "run.json", strings.Repeat("old", 1e6))
	testenv.Check(t, os.Chmod(filepath.Join(p.Dir, "run.json"), 0o666))
	testenv.Check(t, os.Chmod(p.Dir, 0o555))
	defer func() { testenv.Check(t, os.Chmod(p.Dir, 0o755)) }()
	code := p.run(t)
	told := strings.Contains(p.stderr.String(), "--json gets no checkpoints")
	if code != exitOK || !told || p.result(t, "run.json").Ending != jitter.Complete {
		t.Errorf("exit code %d\n%s", code, &p.stderr)
	}
}

func TestGuestFullDiskLosesNothing(t *testing.T) {
	guest.Only(t)
	disk := t.TempDir()
	testenv.Check(t, unix.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"))
	defer func() { testenv.Check(t, unix.Unmount(disk, unix.MNT_DETACH)) }()
	path := filepath.Join(disk, "run.json")
	p := startEndless(t, "--json "+path)
	eventually(t, "a checkpoint", func() bool { _, err := os.Stat(path); return err == nil })
	filler := testenv.Must(os.Create(filepath.Join(disk, "filler")))
	defer filler.Close()
	eventually(t, "the notice", func() bool {
		_, _ = filler.Write(make([]byte, 1<<20)) // again and again, as a checkpoint frees the room of the last one
		return strings.Contains(p.file("log"), "no space left")
	})
	_, _ = filler.Write(make([]byte, 1<<20))
	expectSavedElsewhere(t, p)
	expectOutput(t, rootCgroup, "jitter --duration 1h --json "+path+" 2>&1; echo exit $?", "no space left", "exit 1")
	expectOutput(t, rootCgroup, "jitter report "+path, "Period 5ms")
}
