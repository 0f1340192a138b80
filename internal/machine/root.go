// Package machine reads facts about a machine from /proc and /sys. A file that is missing or malformed gives an unknown value, never an
// error.
package machine

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A Root is the directory that holds proc and sys: "/", or a fake tree.
type Root string

// Host is the machine that the program runs on.
const Host Root = "/"

// Path returns the path of the named file under r.
func (r Root) Path(name string) string { return filepath.Join(string(r), name) }

// Text returns the trimmed contents of the named file, and whether it could be read.
func (r Root) Text(name string) (string, bool) {
	b, err := os.ReadFile(r.Path(name))
	return strings.TrimSpace(string(b)), err == nil
}

// Field returns the value on the first line of the form "key: value" in the named file, or "" if there is no such line.
func (r Root) Field(name, key string) string { return fieldOf(r.text(name), key) }

// fieldOf is like Field, but searches text, the contents of a file.
func fieldOf(text, key string) string {
	for line := range strings.Lines(text) {
		if k, v, ok := strings.Cut(line, ":"); ok && strings.TrimSpace(k) == key {
			return strings.TrimSpace(v)
		}
	}
	return ""
}

// text returns the trimmed contents of the named file, or "" if it cannot be read.
func (r Root) text(name string) string {
	s, _ := r.Text(name)
	return s
}

// parseCount parses a number that is not negative. It returns -1 for anything else.
func parseCount(s string) int64 {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil && n >= 0 {
		return n
	}
	return -1
}

// parseMicroseconds parses a count of microseconds. It returns a negative duration for anything else.
func parseMicroseconds(s string) time.Duration {
	return time.Duration(parseCount(s)) * time.Microsecond
}

// dirNames returns the names in dir.
func (r Root) dirNames(dir string) (names []string) {
	if f, err := os.Open(r.Path(dir)); err == nil {
		names, _ = f.Readdirnames(0)
		_ = f.Close()
	}
	return names
}

func (r Root) exists(name string) bool {
	_, err := os.Stat(r.Path(name))
	return err == nil
}

// between returns the part of text between before and after, such as the chosen word of "always [madvise] never".
func between(text, before, after string) string {
	_, text, _ = strings.Cut(text, before)
	text, _, _ = strings.Cut(text, after)
	return text
}

// Setting returns the text that, written to the named file, would restore its current value, or "" if that is unknown. For a file
// that lists choices, such as "always [madvise] never", that text is the chosen word.
func (r Root) Setting(name string) string {
	text := r.text(name)
	return cmp.Or(between(text, "[", "]"), text)
}
