package report

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/takt/takt/cmd/jitter/internal/compare"
	"github.com/takt/takt/internal/synthetic"
	"github.com/takt/takt/internal/testenv"
	"github.com/takt/takt/jitter"
)

func render(t *testing.T, to func(io.Writer, *jitter.Result) error, r *jitter.Result) string {
	t.Helper()
	var b strings.Builder
	if err := to(&b, r); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func save(t *testing.T, name, text string) string {
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func limited(r *jitter.Result) *jitter.Result {
	r.Judge(testenv.Must(jitter.ParseLimit("max=100us")), testenv.Must(jitter.ParseLimit("p99=90us")))
	return r
}

const hostile = "<img src=x onerror=alert(1)></title>\"'\x1b[2J\u202e"

func withHostileText(r *jitter.Result) *jitter.Result {
	r.Tool, r.Command, r.Notes, r.Labels = hostile, []string{hostile}, []string{hostile}, map[string]string{hostile: hostile}
	r.Threads[0].Name, r.Obtained["load"] = hostile, hostile
	for key := range r.Machine {
		r.Machine[key] = hostile
	}
	for i := range r.Threads[0].Spikes {
		s := &r.Threads[0].Spikes[i]
		s.Cause, s.Culprit, s.Evidence = jitter.Cause(hostile), hostile, []string{hostile}
	}
	return limited(r)
}

func compared(name string, r *jitter.Result) Compared {
	runs := []*compare.Run{compare.Summarise("base", synthetic.Result(2, 1, time.Minute, 5000), nil), compare.Summarise(name, r, nil)}
	return Compared{Comparison: compare.Compare(runs, false, 0.05)}
}

func TestUsersTextStaysText(t *testing.T) {
	r := withHostileText(synthetic.Result(1, 1, time.Minute, 5000))
	c := compared(hostile, r)
	for name, to := range map[string]func(io.Writer, *jitter.Result) error{
		"text": Text, "html": HTML, "hlog": HLog,
		"compare text": func(w io.Writer, _ *jitter.Result) error { return c.Text(w) },
		"compare html": func(w io.Writer, _ *jitter.Result) error { return c.HTML(w) },
	} {
		out := render(t, to, r)
		if strings.ContainsAny(out, "\x1b\u202e") || !strings.Contains(out, "onerror") || (!strings.HasSuffix(name, "text") && strings.Contains(out, "<img")) {
			t.Errorf("%s lets it through, or loses it", name)
		}
	}
}

func TestTextFitsATerminal(t *testing.T) {
	out := render(t, Text, limited(synthetic.Result(1, 2, time.Minute, 5000)))
	if regexp.MustCompile(`(?m)^.{81,}$`).MatchString(out) || !strings.Contains(out, "Verdict: FAIL\n  FAIL  max") {
		t.Errorf("\n%s", out)
	}
}

func TestPercentNeverRoundsToNoneOrAll(t *testing.T) {
	for part, want := range map[float64]string{0: "0%", 1: "<0.001%", 12_345: "1.2%", 999_999: "99.9%", 1e6: "100%"} {
		if got := Percent(part, 1e6); got != want {
			t.Errorf("%v in a million is %s", part, got)
		}
	}
}

func TestIdleRemarkGoesByTheCounters(t *testing.T) {
	for entries, want := range map[jitter.Count]string{0: "Disabling worked", 3: "did not work", jitter.Unknown: "cannot be read"} {
		r := &jitter.Result{Obtained: jitter.Settings{"cstates": "disable"}, Threads: []jitter.Thread{{Idle: []jitter.IdleState{{Entries: 9}, {Name: "C6", Barred: true, Entries: entries}}}}}
		if got := idleRemark(r); !strings.Contains(got, want) {
			t.Errorf("%v entries: %q", entries, got)
		}
	}
}

func TestHLogHoldsEverySample(t *testing.T) {
	r := synthetic.Result(1, 2, time.Minute, 5000)
	reader, counts := hdr.NewHistogramLogReader(strings.NewReader(render(t, HLog, r))), map[string]int64{}
	for h := testenv.Must(reader.NextIntervalHistogram()); h != nil; h = testenv.Must(reader.NextIntervalHistogram()) {
		if counts[h.Tag()] += h.TotalCount(); h.StartTimeMs() < r.Start.UnixMilli()-1 || h.EndTimeMs() > r.Start.UnixMilli()+60_001 {
			t.Errorf("an interval from %d to %d", h.StartTimeMs(), h.EndTimeMs())
		}
	}
	if len(counts) != 3 || counts[""] != 80_000 || counts["cpu1"] != 40_000 {
		t.Errorf("%v", counts)
	}
}

func TestJavaReadsTheHLog(t *testing.T) {
	java, jar := testenv.Program(t, "java"), testenv.File(t, "/usr/share/java/hdrhistogram.jar")
	r := synthetic.Result(1, 2, time.Minute, 5000)
	file := save(t, "run.hlog", render(t, HLog, r))
	for options, count := range map[string]string{"": "80000", "-tag cpu1": "40000"} {
		args := append([]string{"-cp", jar, "org.HdrHistogram.HistogramLogProcessor", "-i", file}, strings.Fields(options)...)
		out := testenv.Must(exec.Command(java, args...).Output())
		got := regexp.MustCompile(`Max += +([\d.]+), Total count += +(\d+)`).FindSubmatch(out)
		if got == nil || string(got[2]) != count || (testenv.Must(time.ParseDuration(string(got[1])+"ms"))-r.Threads[1].Latency.Max.Duration()).Abs() > 10*time.Microsecond {
			t.Errorf("%q: want a maximum of %v in\n%s", options, r.Threads[1].Latency.Max, out[max(len(out)-400, 0):])
		}
	}
}

// layoutCheck runs in the browser, on the page in a frame as wide as a phone and in a wide one.
const layoutCheck = `<body><script>
for (const width of [360, 1100]) {
	const frame = document.body.appendChild(document.createElement("iframe"))
	frame.style = "border:0;height:800px;width:" + width + "px"
	frame.onload = () => {
		const page = frame.contentDocument, faults = [], box = e => e.getBoundingClientRect()
		if (page.documentElement.scrollWidth > width) faults.push("the page scrolls sideways")
		if (page.querySelector("img, script, link")) faults.push("a foreign element")
		if (page.body.firstElementChild.querySelector("h1") == null) faults.push("no verdict first")
		for (const path of page.querySelectorAll("path")) if (!(path.getTotalLength() > 0)) faults.push("an empty path")
		for (const figure of page.querySelectorAll("figure")) {
			const texts = [...figure.querySelectorAll("text:not(.limit)")].filter(e => box(e).width > 0)
			if (texts.length < 2) faults.push("no axes")
			for (const a of texts) {
				if (box(a).height < 10 || box(a).left < 0 || box(a).right > width) faults.push("illegible: " + a.textContent)
				for (const b of texts) if (a != b && box(a).left < box(b).right && box(b).left < box(a).right && box(a).top + 2 < box(b).bottom && box(b).top + 2 < box(a).bottom) faults.push("overlap: " + a.textContent)
			}
		}
		document.body.append("[" + page.querySelectorAll("figure").length + " figures " + [...new Set(faults)] + "]")
	}
	frame.src = "page.html"
}
</script>`

func TestPagesInABrowser(t *testing.T) {
	chromium := testenv.Program(t, "chromium")
	big := limited(synthetic.Result(1, 64, 12*time.Hour, 5000))
	small := withHostileText(synthetic.Result(1, 2, time.Minute, 5000))
	for want, page := range map[string]string{
		"[67 figures ]": render(t, HTML, big), "[5 figures ]": render(t, HTML, small),
		"[2 figures ]": render(t, func(w io.Writer, r *jitter.Result) error { return compared("other", r).HTML(w) }, big),
	} {
		dir := filepath.Dir(save(t, "page.html", page))
		if err := os.WriteFile(filepath.Join(dir, "check.html"), []byte(layoutCheck), 0o600); err != nil || len(page) > 2e6 || strings.Contains(page, "NaN") {
			t.Fatalf("%d bytes, %v", len(page), err)
		}
		args := []string{
			"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
			"--allow-file-access-from-files", "--user-data-dir=" + t.TempDir(), "--dump-dom", "file://" + dir + "/check.html",
		}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
		out, err := exec.CommandContext(t.Context(), chromium, args...).Output()
		if err != nil && os.Getenv("CI") == "" {
			args[len(args)-1] = "about:blank" // if this fails too, our page is not to blame
			if err := exec.CommandContext(t.Context(), chromium, args...).Run(); err != nil {
				t.Skipf("chromium does not start here: %v", err)
			}
		}
		if _, seen, _ := bytes.Cut(out, []byte("</script>")); bytes.Count(seen, []byte(want)) != 2 {
			t.Errorf("want %s twice in %s (%v)", want, seen, err)
		}
	}
}

func TestCountsPerCycleHaveNoExponent(t *testing.T) {
	for n, want := range map[jitter.Count]string{0: "0", 1: "<0.001", 1234: "0.012", 996_000: "10", 9_960_000: "100", 123_400_000: "1,234"} {
		if got := available(n, 100_000); got != want {
			t.Errorf("%v in 100,000 cycles is %s, want %s", n, got, want)
		}
	}
}

func TestEachEndingHasItsWords(t *testing.T) {
	r := synthetic.Result(1, 1, time.Minute, 5000)
	for ending, want := range map[jitter.Ending]string{
		jitter.Running: "had not ended", jitter.Interrupted: "cut short",
		jitter.Disturbed: "changed during the run", "melted": "does not know",
	} {
		r.Ending = ending
		r.Judge()
		if out := render(t, Text, r); !strings.Contains(out, "Verdict: INCOMPLETE") || !strings.Contains(out, want) {
			t.Errorf("%s:\n%s", ending, out)
		}
	}
}

func TestUnfinishedWorkIsAReason(t *testing.T) {
	r := synthetic.Result(1, 1, time.Minute, 5000)
	r.Threads[0].Unfinished = 3
	r.Judge()
	if out := render(t, Text, r); !strings.Contains(out, "the work for 3 deadlines on cpu0 did not finish") {
		t.Errorf("\n%s", out)
	}
}

func TestOnlyTheWorstOfVeryManyThreadsArePlotted(t *testing.T) {
	r := synthetic.Result(1, 2, time.Minute, 5000)
	r.Threads = append(slices.Repeat(r.Threads[:1], 2*mostTraces), r.Threads[1])
	if traces := tracesOf(r, "latency"); len(traces) != mostTraces || traces[0].name != "cpu1" || traces[0].shape.Total == 0 {
		t.Errorf("%d traces, the first of them %s", len(traces), traces[0].name)
	}
}
