package testenv

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Golden compares got with the named file in testdata/golden. With TAKT_UPDATE=1 it writes that file instead.
// Histograms are compared after decompression, since each release of Go may compress them to other bytes.
func Golden(t testing.TB, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", "golden", name)
	if os.Getenv("TAKT_UPDATE") != "" {
		Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Check(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	Check(t, err)
	// If one text is a prefix of the other, the empty string appended to it differs from the other's next line.
	gotLines := append(strings.SplitAfter(got, "\n"), "")
	wantLines := append(strings.SplitAfter(string(want), "\n"), "")
	for i := range min(len(gotLines), len(wantLines)) {
		if decompressHistograms(gotLines[i]) != decompressHistograms(wantLines[i]) {
			t.Errorf("line %d differs from %s; if that is meant, run with TAKT_UPDATE=1\n got %.300q\nwant %.300q",
				i+1, path, gotLines[i], wantLines[i])
			return
		}
	}
}

var encodedHistogram = regexp.MustCompile(`HIST[A-Za-z0-9+/]+=*`)

// decompressHistograms replaces each complete HdrHistogram in line by its cookie and its uncompressed bytes.
func decompressHistograms(line string) string {
	return encodedHistogram.ReplaceAllStringFunc(line, func(text string) string {
		const cookieEnd, lengthEnd = 4, 8
		raw, err := base64.StdEncoding.DecodeString(text)
		if err != nil || len(raw) < lengthEnd || int(binary.BigEndian.Uint32(raw[cookieEnd:])) != len(raw)-lengthEnd {
			return text
		}
		z, err := zlib.NewReader(bytes.NewReader(raw[lengthEnd:]))
		if err != nil {
			return text
		}
		contents, err := io.ReadAll(z)
		if err != nil {
			return text
		}
		return fmt.Sprintf("%x:%x", raw[:cookieEnd], contents)
	})
}
