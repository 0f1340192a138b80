package takt

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

// Go's rule on internal folders enforces most of the layers. These tests enforce the rest.

const module = "github.com/takt/takt/"

// A packageInfo is what go list says of one of the module's packages.
type packageInfo struct {
	ImportPath, Dir string
	Imports, Deps   []string
	GoFiles, SFiles []string
	IgnoredGoFiles  []string
}

func (p packageInfo) name() string { return strings.TrimPrefix(p.ImportPath, module) }

func listPackages(t *testing.T) (packages []packageInfo) {
	cmd := exec.Command(testenv.Program(t, "go"), "list", "-json=ImportPath,Dir,Imports,Deps,GoFiles,SFiles,IgnoredGoFiles", "./...")
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH=amd64")
	cmd.Stderr = t.Output()
	decoder := json.NewDecoder(bytes.NewReader(testenv.Must(cmd.Output())))
	for decoder.More() {
		var p packageInfo
		testenv.Check(t, decoder.Decode(&p))
		packages = append(packages, p)
	}
	return packages
}

func TestTheLibrariesLinkOnlyTheStandardLibraryAndSys(t *testing.T) {
	allowed := regexp.MustCompile(`^([^./]+(/|$)|golang\.org/x/sys/|` + module + `(rt|ticker|internal)(/|$))`)
	checked := 0
	for _, p := range listPackages(t) {
		if p.name() != "rt" && !strings.HasPrefix(p.name(), "ticker") {
			continue
		}
		checked++
		for _, dependency := range p.Deps {
			if !allowed.MatchString(dependency) {
				t.Errorf("%s links %s", p.name(), dependency)
			}
		}
	}
	if checked < 3 {
		t.Errorf("found only %d libraries", checked)
	}
}

// layers run from the bottom up. A package belongs to the longest of these folders that holds it.
var layers = [][]string{
	{"internal", "configs"}, // the leaves
	{"rt"},
	{"internal/machine", "internal/wait"},
	{"ticker"},
	{"ticker/pace", "ticker/isolate"},
	{"internal/result"},
	{"internal/measure"},
	{"jitter"},
	{"cmd", "examples", "internal/testing"},
}

// layerOf returns the index of a package's layer, or -1.
func layerOf(name string) int {
	for folder := name; folder != "."; folder = path.Dir(folder) {
		layer := slices.IndexFunc(layers, func(folders []string) bool { return slices.Contains(folders, folder) })
		if layer >= 0 {
			return layer
		}
	}
	return -1
}

func TestNoPackageImportsAHigherLayer(t *testing.T) {
	for _, p := range listPackages(t) {
		if len(p.GoFiles) > 0 && layerOf(p.name()) < 0 && strings.HasPrefix(p.ImportPath, module) {
			t.Errorf("%s is in no layer", p.name())
		}
		for _, imported := range p.Imports {
			name, ours := strings.CutPrefix(imported, module)
			if ours && layerOf(name) > layerOf(p.name()) {
				t.Errorf("%s imports %s, which is in a higher layer", p.name(), name)
			}
		}
	}
}

func TestNoPackageHasAForbiddenImport(t *testing.T) {
	const command = "cmd/jitter/internal/"
	forbidden := map[string][]string{
		"internal/machine":       {"internal/wait", "internal/measure/sample"},
		"internal/measure/cause": {"internal/machine", "rt"},
		command + "load":         {"internal/wait", "internal/measure/sample"},
		command + "dropin":       {"internal/wait", "jitter"},
		command + "importer":     {command + "dropin"},
		command + "report":       {command + "clocks", command + "compare", command + "sweep"},
	}
	for _, p := range listPackages(t) {
		for _, name := range forbidden[p.name()] {
			if slices.Contains(p.Imports, module+name) {
				t.Errorf("%s imports %s", p.name(), name)
			}
		}
		delete(forbidden, p.name())
		if strings.HasPrefix(p.name(), "cmd/") && slices.Contains(p.Deps, module+"internal/testing/testenv") {
			t.Errorf("%s links the tests' helpers", p.name())
		}
	}
	for name := range forbidden {
		t.Errorf("there is no package %s", name)
	}
}

func TestOnlyNosplitLinksToTheRuntime(t *testing.T) {
	link := regexp.MustCompile(`(?m)^//go:linkname\s|runtime·`)
	found := false
	for _, p := range listPackages(t) {
		for _, name := range slices.Concat(p.GoFiles, p.SFiles, p.IgnoredGoFiles) {
			if !link.Match(testenv.Must(os.ReadFile(filepath.Join(p.Dir, name)))) {
				continue
			}
			found = true
			if p.name() != "internal/nosplit" {
				t.Errorf("%s/%s links to the runtime's insides", p.name(), name)
			}
		}
	}
	if !found {
		t.Error("not even the links of internal/nosplit were found")
	}
}
