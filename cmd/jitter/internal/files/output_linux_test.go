package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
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
		entries, _ := os.ReadDir(dir)
		if !errors.Is(err, tt.fault) || string(got) != tt.want || len(entries) != 2 || info.Mode() != 0o600 {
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

func TestSameFileByAnyName(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Check(t, errors.Join(
		os.MkdirAll("d/sub", 0o700), os.WriteFile("d/old", nil, 0o600), os.Link("d/old", "hard"),
		os.Symlink("d", "to-d"), os.Symlink("d/sub", "to-sub"), os.Symlink("d/old", "to-old"), os.Symlink("to-d/new", "to-new"),
	))
	for names, want := range map[[2]string]bool{
		{"d/new", "to-d/new"}: true, {"d/new", "to-new"}: true, {"d/new", "to-sub/../new"}: true, {"new", "./new"}: true,
		{"d/old", "to-d/old"}: true, {"d/old", "to-old"}: true, {"d/old", "hard"}: true,
		{"new", "to-sub/../new"}: false, {"d/new", "d/old"}: false, {"d/new", "d/sub/new"}: false,
	} {
		a, b := testenv.Must(Open(t.Context(), names[0], nil)), testenv.Must(Open(t.Context(), names[1], nil))
		if a.Same(b) != want || b.Same(a) != want {
			t.Errorf("%q: want %v", names, want)
		}
	}
}

func writeNew(w io.Writer) error {
	_, err := io.WriteString(w, "new")
	return err
}

func TestModeAndOwnerSurviveTheUmask(t *testing.T) {
	t.Chdir(t.TempDir())
	defer unix.Umask(unix.Umask(0o027))
	owner := os.Getuid()
	if owner == 0 {
		owner = 65534
	}
	testenv.Check(t, errors.Join(os.WriteFile("old", nil, 0o600), os.Chmod("old", 0o666)))
	if err := os.Chown("old", owner, -1); err != nil {
		t.Skip("cannot give a file to another user:", err)
	}
	for name, want := range map[string]struct{ mode, owner int }{"old": {0o666, owner}, "new": {0o640, os.Getuid()}} {
		testenv.Check(t, testenv.Must(Open(t.Context(), name, nil)).Write(writeNew))
		var got unix.Stat_t
		testenv.Check(t, unix.Stat(name, &got))
		if int(got.Mode&0o777) != want.mode || int(got.Uid) != want.owner {
			t.Errorf("%s has mode %o and owner %d", name, got.Mode, got.Uid)
		}
	}
}

func TestWritingFollowsSymlinks(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.Check(t, errors.Join(
		os.MkdirAll("d/sub", 0o700), os.Mkdir("d/other", 0o700), os.Symlink("d/sub", "to-sub"), os.Symlink("../b", "d/sub/dangling"),
	))
	for name, path := range map[string]string{"to-sub/../other/a": "d/other/a", "to-sub/dangling": "d/b"} {
		testenv.Check(t, testenv.Must(Open(t.Context(), name, nil)).Write(writeNew))
		if got, err := os.ReadFile(path); string(got) != "new" {
			t.Errorf("after writing %s, %s holds %q: %v", name, path, got, err)
		}
	}
}

func TestOpenRefusesWhatWriteWouldFailOn(t *testing.T) {
	t.Chdir(t.TempDir())
	long := strings.Repeat("x", 250) // too long for the temporary file's name
	testenv.Check(t, os.WriteFile(long, nil, 0o600))
	for _, name := range []string{"", ".", "missing/", "missing/a", "missing/../a", long, long + "y"} {
		if _, err := Open(t.Context(), name, nil); err == nil {
			t.Errorf("%q was opened", name)
		}
	}
}

func TestOpenLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	testenv.Must(Open(t.Context(), dir+"/run.json", nil))
	entries := testenv.Must(os.ReadDir(dir))
	if len(entries) > 0 {
		t.Errorf("it left %v", entries)
	}
}
