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

var forms = map[string]Form{
	"period": Time, "cpus": Set, "trace-mark": Bool, "label": List, "limit": List, "priority": Number, "json": Quoted,
}

func load(t *testing.T, text string) (string, error) {
	name := filepath.Join(t.TempDir(), "p.toml")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	settings, err := Load(name, forms)
	if err != nil {
		return "", err
	}
	got := ""
	for _, s := range settings {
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
		settings, err := parse("p", text, forms)
		if err == nil && len(settings) == 0 || err != nil && !strings.HasPrefix(err.Error(), "p:") {
			t.Errorf("%v, %v", settings, err)
		}
	})
}

func TestNoBreakSpaceIsNamed(t *testing.T) {
	for _, text := range []string{"period =\u00a0\"1ms\"\n", "\u00a0period = \"1ms\"\n", "period = \"1ms\"\u00a0\n"} {
		_, err := parse("p.toml", []byte(text), forms)
		if err == nil || !strings.Contains(err.Error(), "no-break space") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestEachFormTakesItsOwnSyntax(t *testing.T) {
	for text, accepted := range map[string]bool{
		`json = "a"`: true, `json = 5`: false, `json = ["a"]`: false, `json = true`: false,
		`period = 0`: true, `period = "1ms"`: true, `period = 50`: false, `period = [0]`: false,
		`priority = 80`: true, `priority = "80"`: true, `priority = [80]`: false,
		`trace-mark = false`: true, `trace-mark = "true"`: false,
		`cpus = 1`: true, `cpus = [0, "2-3"]`: true, `cpus = true`: false,
		`limit = "max=1ms"`: true, `limit = ["max=1ms"]`: true, `limit = [1]`: false,
	} {
		_, err := parse("p", []byte(text), forms)
		if (err == nil) != accepted || (err != nil && !strings.Contains(err.Error(), "wrong type")) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
