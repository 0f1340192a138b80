package output

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "run.json"), filepath.Join(dir, "link.json")
	if err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.Symlink(path, link)); err != nil {
		t.Fatal(err)
	}
	f, err := Open(t.Context(), link, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		fault error
		want  string
	}{{io.ErrShortWrite, "old"}, {nil, "new"}} {
		err := f.Write(func(w io.Writer) error {
			_, _ = io.WriteString(w, "new")
			return tt.fault
		})
		got, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		if entries, _ := os.ReadDir(dir); !errors.Is(err, tt.fault) || string(got) != tt.want || len(entries) != 2 || info.Mode() != 0o600 {
			t.Errorf("%v: the file holds %q with mode %v, among %v", err, got, info.Mode(), entries)
		}
	}
}

func TestDeviceIsNeverReplaced(t *testing.T) {
	f, err := Open(t.Context(), os.DevNull, nil)
	if err != nil || f.Replaceable() {
		t.Fatalf("%+v, %v", f, err)
	}
	_ = f.Close()
}
