package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const sample = "# µ\nperiod = \"50µs\"\ncpus = [1, 2]\ntrace-mark = true\n" +
	"labels = {rack = \"7\"}\n[limits]\np99 = \"9us\"\np99.9 = '20us'\nmissed = 0\n"

func load(t *testing.T, text string) (string, error) {
	name := filepath.Join(t.TempDir(), "p.toml")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := Load(name)
	if err != nil {
		return "", err
	}
	got := ""
	for _, s := range p.Settings {
		got += fmt.Sprint(s.Flag, s.Values)
	}
	return got, err
}

func TestSavedAnyWayItReadsTheSame(t *testing.T) {
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{sample, windows, "\ufeff" + windows, utf16, strings.TrimSpace(sample)} {
		const want = "period[50µs]cpus[1,2]trace-mark[true]label[rack=7]limit[p99=9us]limit[p99.9=20us]limit[missed=0]"
		got, err := load(t, text)
		if err != nil || got != want {
			t.Errorf("%q gave %s, %v", text, got, err)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"\nperiod = 50us\n":                   "p.toml:2: period = 50us",
		"a = 1\n\na = 2":                      "p.toml:3: a: the key is given twice",
		"period = \"50\xb5s\"":                "as UTF-8",
		"[limits]\nmax = [1]":                 "p.toml:2: limits.max: wrong type",
		"period = {a = 1}":                    "p.toml:1: period: wrong type",
		"# nothing":                           "no settings",
		strings.Repeat("#", 1e6+1):            "over the limit of 1 MB",
		"a = " + strings.Repeat("[", 900_000): "p.toml:1",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gave %.200v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := Parse("p", text)
		if err == nil && len(p.Settings) == 0 || err != nil && !strings.HasPrefix(err.Error(), "p:") {
			t.Errorf("%v, %v", p, err)
		}
	})
}

func TestNoBreakSpaceIsNamed(t *testing.T) {
	for _, text := range []string{"period =\u00a0\"1ms\"\n", "\u00a0period = \"1ms\"\n", "period = \"1ms\"\u00a0\n"} {
		_, err := Parse("p.toml", []byte(text))
		if err == nil || !strings.Contains(err.Error(), "no-break space") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
