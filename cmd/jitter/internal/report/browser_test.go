package report

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/synthetic"
	"github.com/takt/takt/internal/testing/testenv"
)

// The script in testdata/layout.html checks each page at two widths, all in one start of the browser.
func TestPagesInABrowser(t *testing.T) {
	t.Parallel()
	chromium := testenv.Program(t, "chromium")
	large := limited(synthetic.Result(1, 64, 12*time.Hour, 5000))
	small := withHostileText(synthetic.Result(1, 2, time.Minute, 5000))
	var comparison strings.Builder
	testenv.Check(t, compared("other", large).HTML(&comparison))
	pages := []struct {
		name, html string
		figures    int
	}{
		{"large", render(t, HTML, large), 67},
		{"hostile", render(t, HTML, small), 5},
		{"comparison", comparison.String(), 2},
	}
	check := save(t, "layout.html", string(testenv.Must(os.ReadFile("testdata/layout.html"))))
	for _, page := range pages {
		if len(page.html) > 2e6 || strings.Contains(page.html, "NaN") {
			t.Fatalf("%s has a NaN, or is too large at %d bytes", page.name, len(page.html))
		}
		testenv.Check(t, os.WriteFile(filepath.Join(filepath.Dir(check), page.name+".html"), []byte(page.html), 0o600))
	}

	out, err := browse(t, chromium, "file://"+check)
	if err != nil && os.Getenv("CI") == "" {
		// If a blank page fails too, the fault is not in ours.
		if _, err := browse(t, chromium, "about:blank"); err != nil {
			t.Skipf("chromium does not start here: %v", err)
		}
	}
	_, printed, _ := strings.Cut(out, "</script>")
	for _, page := range pages {
		want := fmt.Sprintf("[%s: %d figures, ]", page.name, page.figures)
		if strings.Count(printed, want) != 2 {
			t.Errorf("want %s twice in %s (%v)", want, printed, err)
		}
	}
}

// browse returns the document at url, after its scripts have run.
func browse(t *testing.T, chromium, url string) (string, error) {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--allow-file-access-from-files", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	out, err := exec.CommandContext(t.Context(), chromium, append(args, url)...).Output()
	return string(out), err
}
