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

func TestAFileStaysIfThereIsNoRoom(t *testing.T) {
	for _, inPlace := range []bool{false, true} {
		dir := t.TempDir()
		f := File{path: filepath.Join(dir, "run.json"), inPlace: inPlace}
		testenv.Check(t, os.WriteFile(f.path, []byte("old"), 0o600))
		var before unix.Rlimit
		testenv.Check(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &before))
		const room = 1 << 20
		testenv.Check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: room, Max: before.Max}))
		err := f.Write(func(w io.Writer) error {
			_, err := io.WriteString(w, strings.Repeat("new", room))
			return err
		})
		testenv.Check(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &before))
		left := string(testenv.Must(os.ReadFile(f.path)))
		entries := testenv.Must(os.ReadDir(dir))
		if !errors.Is(err, unix.EFBIG) || left != "old" || len(entries) != 1 {
			t.Errorf("in place %v: %v; the file holds %.20q, among %v", inPlace, err, left, entries)
		}
	}
}
