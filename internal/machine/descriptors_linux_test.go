package machine

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/takt/takt/internal/testing/testenv"
	"github.com/takt/takt/rt"
)

func TestADescriptorIsNamedOnlyWhileItsFileStaysOpen(t *testing.T) {
	dir := testenv.Must(filepath.EvalSymlinks(t.TempDir()))
	log := testenv.Must(os.Create(filepath.Join(dir, "log")))
	defer log.Close()
	fd := log.Fd()
	reopen := func(name string) {
		other := testenv.Must(os.Create(filepath.Join(dir, name)))
		defer other.Close()
		if err := unix.Dup3(int(other.Fd()), int(fd), unix.O_CLOEXEC); err != nil {
			t.Fatal(err)
		}
	}
	m := Root("/").MonitorFiles()
	defer m.Close()
	check := func(when string, at rt.Time, want string) {
		got := m.FileAt(os.Getpid(), uint64(fd), at)
		if got != want {
			t.Errorf("%s: got %q, want %q", when, got, want)
		}
	}

	beforeTracking := rt.Now()
	m.Track(os.Getpid())
	check("before the first reading", beforeTracking, "")
	check("while it is open", rt.Now(), log.Name())
	testenv.Must(os.ReadFile(log.Name()))
	check("after a reader has closed it", rt.Now(), log.Name())

	reopen("journal")
	asJournal := rt.Now()
	reopen("log")
	check("while it stood for another file", asJournal, "")
	check("the same, read again", asJournal, "")
	check("after that", rt.Now(), log.Name())

	whileClosed := rt.Now()
	m.ForgetDescriptor(os.Getpid(), uint64(fd))
	check("after a close that inotify did not see", whileClosed, "")
	check("after the next reading", rt.Now(), log.Name())
}

func TestOnlyThePipesWritingEndIsAnOutput(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	for file, want := range map[*os.File]bool{reader: false, writer: true} {
		if Root("/").IsOutput(os.Getpid(), uint64(file.Fd())) != want {
			t.Errorf("%s: want %v", file.Name(), want)
		}
	}
}
