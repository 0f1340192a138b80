package load

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/takt/takt/internal/machine"
)

// A taskStat is what a stat file in /proc says of a process or a thread.
// Reading that file interrupts no CPU.
type taskStat struct {
	id, parent, session int // the task's own ID, its parent's PID, and its session ID
	name                string
	state               byte  // the state's letter, such as 'R'
	threads             int   // the number of threads in the process
	cpu                 int   // the CPU on which the task last ran
	ticks               int64 // user and system CPU time, in clock ticks
	start               int64 // the start time, in clock ticks since boot; id and start together identify a task
}

// tick is the length of a clock tick (1/USER_HZ), the unit of times in /proc. It is the same on every architecture that Go supports.
const tick = 10 * time.Millisecond

func procDir(pid int) string { return "/proc/" + strconv.Itoa(pid) }

func threadDir(pid, tid int) string { return procDir(pid) + "/task/" + strconv.Itoa(tid) }

// readSmall returns up to 8 KiB from the start of the named file, or "" if it is gone. It allocates far less than os.ReadFile.
func readSmall(name string) string {
	fd, err := syscall.Open(name, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(fd)
	var buffer [8192]byte
	n, _ := syscall.Read(fd, buffer[:])
	return string(buffer[:max(n, 0)])
}

func readTaskStat(dir string) (taskStat, bool) { return parseTaskStat(readSmall(dir + "/stat")) }

func parseTaskStat(text string) (taskStat, bool) {
	const cpuField = 39
	s, ok := machine.ParseStat(text, cpuField)
	if !ok {
		return taskStat{}, false
	}
	return taskStat{
		id: s.ID, name: s.Name, state: s.State, parent: int(s.Field(4)), session: int(s.Field(6)),
		ticks: s.Field(14) + s.Field(15), threads: int(s.Field(20)), start: s.Field(22), cpu: int(s.Field(cpuField)),
	}, true
}

func (t taskStat) stopped() bool { return t.state == 'T' || t.state == 't' }

// dead reports whether the task has exited. It is false for a process whose first thread has ended before the others.
func (t taskStat) dead() bool { return (t.state == 'Z' || t.state == 'X') && t.threads <= 1 }

// listIDs returns the numeric names in dir: the PIDs in /proc, or the thread IDs in a task directory.
func listIDs(dir string) (ids []int) {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(-1)
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		if id, err := strconv.Atoi(name); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// A processTree finds the processes that belong to a load: those for which isRoot is true, and their descendants.
type processTree struct {
	isRoot    func(taskStat) bool
	unrelated map[int]bool // the PIDs that are known to be outside the tree, and need not be read again
}

// members returns the tree's living processes.
func (tree *processTree) members() (members []taskStat) {
	pids := listIDs("/proc")
	tasks := map[int]taskStat{}
	unrelated := make(map[int]bool, len(pids))
	for _, pid := range pids {
		if tree.unrelated[pid] {
			unrelated[pid] = true
		} else if t, ok := readTaskStat(procDir(pid)); ok {
			tasks[pid] = t
		}
	}
	children := map[int][]taskStat{}
	for _, t := range tasks {
		if tree.isRoot(t) {
			members = append(members, t)
		} else {
			children[t.parent] = append(children[t.parent], t)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].id]...)
		delete(children, members[i].id)
	}
	// A process whose parent ended during the listing may belong to the tree, and is read again next time.
	var markUnrelated func(parent int)
	markUnrelated = func(parent int) {
		others := children[parent]
		delete(children, parent)
		for _, t := range others {
			unrelated[t.id] = true
			markUnrelated(t.id)
		}
	}
	for parent := range children {
		if parent == 0 || unrelated[parent] {
			markUnrelated(parent)
		}
	}
	tree.unrelated = unrelated
	return slices.DeleteFunc(members, taskStat.dead)
}

// signal sends signal to every member, and reports whether it reached at least one.
func (tree *processTree) signal(signal syscall.Signal) (sent bool) {
	for _, t := range tree.members() {
		if syscall.Kill(t.id, signal) == nil {
			sent = true
		}
	}
	return sent
}

// killTimeout bounds the wait for killed processes. A frozen process dies only once it is thawed.
const killTimeout = time.Second

// kill kills the members until none is left, or killTimeout is over.
func (tree *processTree) kill() {
	deadline := time.Now().Add(killTimeout)
	for tree.signal(syscall.SIGKILL) && time.Now().Before(deadline) {
		time.Sleep(2 * time.Millisecond)
	}
}

// hasEnv reports whether the process pid was started with variable, given as NAME=value, in its environment.
func hasEnv(pid int, variable string) bool {
	environment, _ := os.ReadFile(procDir(pid) + "/environ")
	return bytes.Contains(append([]byte{0}, environment...), []byte("\x00"+variable+"\x00"))
}

// A threadStatus is what a thread's stat and status files in /proc say.
type threadStatus struct {
	taskStat
	dir      string // the thread's directory in /proc
	allowed  string // the thread's affinity, as Cpus_allowed_list shows it
	switches int64  // the number of context switches, voluntary or not
}

func readThreadStatus(dir string) (threadStatus, bool) {
	stat, ok := readTaskStat(dir)
	t := threadStatus{taskStat: stat, dir: dir}
	for line := range strings.Lines(readSmall(dir + "/status")) {
		switch key, value, _ := strings.Cut(line, ":"); key {
		case "Cpus_allowed_list":
			t.allowed = strings.TrimSpace(value)
		case "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches":
			n, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			t.switches += n
		}
	}
	return t, ok && t.allowed != "" && t.state != 'Z' && t.state != 'X'
}

// ranSince reports whether the thread has been on a CPU since before, an earlier reading of its status.
func (t threadStatus) ranSince(before threadStatus) bool {
	return t.switches != before.switches || t.ticks != before.ticks
}

// frozen reports whether a cgroup freezer (v1 or v2) has frozen the task whose /proc directory is dir.
func frozen(dir string) bool {
	const root = "/sys/fs/cgroup"
	for line := range strings.Lines(readSmall(dir + "/cgroup")) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(rest, ":")
		switch {
		case path == "/": // the root cannot be frozen
		case controllers == "freezer":
			if strings.HasPrefix(readSmall(root+"/freezer"+path+"/freezer.state"), "FROZEN") {
				return true
			}
		case controllers == "":
			if strings.Contains(readSmall(root+path+"/cgroup.events")+readSmall(root+"/unified"+path+"/cgroup.events"), "frozen 1") {
				return true
			}
		}
	}
	return false
}

// idleTicks returns each CPU's idle time since boot, in clock ticks, by CPU number.
func idleTicks() map[int]int64 {
	stat, _ := os.ReadFile("/proc/stat")
	idle := map[int]int64{}
	for line := range strings.Lines(string(stat)) {
		if !strings.HasPrefix(line, "cpu") {
			break
		}
		fields := strings.Fields(line) // cpuN user nice system idle ...
		if cpu, err := strconv.Atoi(fields[0][len("cpu"):]); err == nil && len(fields) > 4 {
			idle[cpu], _ = strconv.ParseInt(fields[4], 10, 64)
		}
	}
	return idle
}
