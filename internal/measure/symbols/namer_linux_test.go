package symbols

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/takt/takt/internal/testing/testenv"
)

// fakeMaps makes pid, under root, a process that maps path with the given inode number at address.
func fakeMaps(t *testing.T, root string, pid int, address uint64, path string, number uint64) {
	dir := filepath.Join(root, "proc", fmt.Sprint(pid))
	testenv.Check(t, os.MkdirAll(dir, 0o755))
	_ = os.Symlink("/", filepath.Join(dir, "root")) // it exists on a second call
	line := fmt.Sprintf("%08x-%08x r-xp 00000000 08:01 %d    %s\n", address, address+0x1000, number, path)
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "maps"), []byte(line), 0o644))
}

// emptyFile creates name in dir, and returns its path and inode number.
func emptyFile(t *testing.T, dir, name string) (string, uint64) {
	path := filepath.Join(dir, name)
	testenv.Check(t, os.WriteFile(path, nil, 0o644))
	return path, inode(testenv.Must(os.Stat(path)))
}

func TestOnlyTheMappedFileIsOpened(t *testing.T) {
	root := t.TempDir()
	n, fifo := newNamer(t, root), filepath.Join(root, "fifo")
	testenv.Check(t, syscall.Mkfifo(fifo, 0o644))
	path, number := emptyFile(t, root, "lib.so")
	fakeMaps(t, root, 1, 0x1000, fifo, inode(testenv.Must(os.Stat(fifo))))
	fakeMaps(t, root, 2, 0x1000, path, number+1000)
	fakeMaps(t, root, 3, 0x1000, path, number)
	fakeMaps(t, root, 4, 0x1000, "/gone.so (deleted)", number+2000)
	testenv.Check(t, os.Mkdir(root+"/proc/4/map_files", 0o755))
	testenv.Check(t, os.Symlink(path, root+"/proc/4/map_files/1000-2000"))
	for i, want := range []int{0, 0, 1, 2} {
		wantName(t, n, i+1, 0x1000, "")
		if len(n.files.open) != want {
			t.Errorf("%d files are open after process %d, want %d", len(n.files.open), i+1, want)
		}
	}
}

func TestWhenMapsAreReread(t *testing.T) {
	root, now := t.TempDir(), time.Now()
	n := newNamer(t, root)
	n.now = func() time.Time { return now }
	for i, step := range []struct {
		after        time.Duration
		address      uint64
		mapped, want string
	}{
		{0, 0x1000, "/a", "a"},
		{minMapsAge - 1, 0x5000, "/b", ""},
		{1, 0x5000, "/b", "b"},
		{maxMapsAge - 1, 0x5000, "/c", "b"},
		{1, 0x5000, "/c", "c"},
	} {
		now = now.Add(step.after)
		fakeMaps(t, root, 1, step.address, step.mapped, 1)
		got := n.Locate(1, step.address).File()
		if got != step.want {
			t.Errorf("step %d found %q, want %q", i, got, step.want)
		}
	}
}

func TestTheLeastRecentlyUsedAreDropped(t *testing.T) {
	root := t.TempDir()
	n := newNamer(t, root)
	var first Place
	for pid := 1; pid <= maxFiles+10; pid++ {
		path, number := emptyFile(t, root, fmt.Sprint(pid))
		fakeMaps(t, root, pid, 0x1000, path, number)
		n.Track(pid)
		place := n.Locate(1, 0x1000)
		if pid > 1 && place != first {
			t.Fatal("a file in use was dropped")
		}
		first = place
	}
	if len(n.processes) != maxProcesses || len(n.files.open) != maxFiles || n.processes[2] != nil {
		t.Errorf("holds %d processes and %d files", len(n.processes), len(n.files.open))
	}
}
