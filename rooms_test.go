package takt

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testenv"
)

const module = "github.com/takt/takt"

// A level is the height of a room.
type level int

const (
	foundation level = iota
	kernel
	engine
	scheduling
	sending
	machine
	measuring
	commandParts // may import each other
	programs
)

// levelOf places a package, given by its path within the module.
func levelOf(room string) (level, bool) {
	switch room {
	case "internal/bucket", "internal/grid", "internal/pty", "internal/sysnum", "internal/undo", "internal/units":
		return foundation, true
	case "", "rt", "internal/testenv":
		return kernel, true
	case "internal/engine", "internal/guest":
		return engine, true
	case "ticker":
		return scheduling, true
	case "ticker/pace":
		return sending, true
	case "internal/machine":
		return machine, true
	case "jitter":
		return measuring, true
	}
	switch top, _, _ := strings.Cut(room, "/"); top {
	case "internal", "configs":
		return commandParts, true
	case "cmd", "examples":
		return programs, true
	}
	return 0, false
}

// lowestLevel is the first level that may link a package of another module.
func lowestLevel(path string) level {
	switch {
	case within(path, "golang.org/x/sys"):
		return foundation
	case within(path, "github.com/HdrHistogram/hdrhistogram-go"):
		return measuring
	case within(path, "github.com/spf13/pflag"):
		return commandParts
	}
	return machine
}

func within(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }

func roomOf(path string) string { return strings.TrimPrefix(strings.TrimPrefix(path, module), "/") }

// forTests reports whether a room exists only to serve tests.
func forTests(room string) bool { return room == "internal/testenv" || within(room, "internal/guest") }

// mayLink reports whether a room may link a package outside the standard library.
func mayLink(room, path string) bool {
	from, _ := levelOf(room)
	if !within(path, module) {
		return from >= lowestLevel(path)
	}
	if forTests(roomOf(path)) && !forTests(room) {
		return false
	}
	to, _ := levelOf(roomOf(path))
	return to < from || to == commandParts && from == commandParts
}

type listedPackage struct {
	ImportPath, Dir       string
	Standard              bool
	Deps, GoFiles, SFiles []string
	IgnoredGoFiles        []string
}

// list returns the module's packages, each with only its non-standard Deps.
func list(t *testing.T, goos string) []listedPackage {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "go"), "list", "-deps",
		"-json=ImportPath,Dir,Standard,Deps,GoFiles,SFiles,IgnoredGoFiles", "./...")
	cmd.Env = append(os.Environ(), "GOOS="+goos, "GOARCH=amd64")
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var ours []listedPackage
	standard := map[string]bool{}
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var p listedPackage
		if err := dec.Decode(&p); err != nil {
			t.Fatal(err)
		}
		standard[p.ImportPath] = p.Standard // dependencies are listed first
		if within(p.ImportPath, module) {
			p.Deps = slices.DeleteFunc(p.Deps, func(dep string) bool { return standard[dep] })
			ours = append(ours, p)
		}
	}
	if len(ours) == 0 {
		t.Fatalf("go list found no package of %s", module)
	}
	return ours
}

func TestRoomsImportOnlyDownwards(t *testing.T) {
	for _, goos := range []string{"linux", "darwin", "windows"} {
		t.Run(goos, func(t *testing.T) {
			for _, p := range list(t, goos) {
				room := roomOf(p.ImportPath)
				if _, ok := levelOf(room); !ok {
					t.Errorf("%s has no level: give it one in levelOf", room)
					continue
				}
				for _, dep := range p.Deps {
					if !mayLink(room, dep) {
						t.Errorf("%s must not link %s", room, dep)
					}
				}
			}
		})
	}
}

func TestTheImportRuleRefuses(t *testing.T) {
	for _, c := range [][2]string{
		{"internal/grid", module + "/rt"},
		{"internal/engine", module + "/ticker"},
		{"jitter", module + "/internal/report"},
		{"cmd/jitter", module + "/internal/testenv"},
		{"cmd/jitter", module + "/internal/guest"},
		{"ticker/pace", "golang.org/x/term"},
		{"internal/machine", "github.com/HdrHistogram/hdrhistogram-go"},
		{"jitter", "github.com/spf13/pflag"},
	} {
		if mayLink(c[0], c[1]) {
			t.Errorf("%s may link %s", c[0], c[1])
		}
	}
}

func TestOnlyTheEngineEntersSyscallState(t *testing.T) {
	link := regexp.MustCompile(`(?m)^//go:linkname\s.*\sruntime\.(re)?entersyscall|runtime·(re)?entersyscall`)
	for _, p := range list(t, "linux") {
		if roomOf(p.ImportPath) == "internal/engine" {
			continue
		}
		for _, name := range slices.Concat(p.GoFiles, p.SFiles, p.IgnoredGoFiles) {
			source, err := os.ReadFile(filepath.Join(p.Dir, name))
			if err != nil {
				t.Fatal(err)
			}
			if link.Match(source) {
				t.Errorf("%s/%s links runtime.entersyscall", p.ImportPath, name)
			}
		}
	}
}
