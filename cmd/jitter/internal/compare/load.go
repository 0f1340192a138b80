package compare

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/takt/takt/cmd/jitter/internal/importer"
	"github.com/takt/takt/jitter"
)

// maxReaders bounds how many whole results are in memory at once.
const maxReaders = 4

// otherOutputs are the extensions of the files that a run may leave beside its result.
var otherOutputs = []string{".html", ".hlog", ".csv", ".xml", ".prom"}

// An Input is a file, or a directory of repeated runs.
type Input struct {
	Path  string
	Files []string

	isDirectory    bool
	subdirectories []string
}

// List returns an Input for each of paths. It returns an error if a directory holds no results, or if two paths lead to the same
// file.
func List(paths []string) ([]Input, error) {
	var inputs []Input
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.IsDir() { // a missing file is reported as a missing run
			inputs = append(inputs, Input{Path: path, Files: []string{path}})
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		input := Input{Path: filepath.Clean(path), isDirectory: true}
		for _, entry := range entries {
			name := entry.Name()
			switch {
			case strings.HasPrefix(name, "."):
			case entry.IsDir():
				input.subdirectories = append(input.subdirectories, name)
			case slices.Contains(otherOutputs, filepath.Ext(name)):
			case entry.Type().IsRegular() && isTrace(filepath.Join(path, name)):
			default:
				input.Files = append(input.Files, filepath.Join(path, name))
			}
		}
		if len(input.Files) == 0 {
			return nil, fmt.Errorf("the directory %s holds no results", path)
		}
		inputs = append(inputs, input)
	}
	return inputs, checkDuplicates(inputs)
}

// checkDuplicates returns an error if two inputs are one file or directory, under any name, or if a directory holds another input.
func checkDuplicates(inputs []Input) error {
	type source struct {
		input string
		info  os.FileInfo
	}
	bySize := map[int64][]source{}
	for _, input := range inputs {
		var own []source
		for _, name := range input.Files {
			info, err := os.Stat(name)
			if err != nil {
				continue
			}
			for _, earlier := range bySize[info.Size()] {
				if os.SameFile(earlier.info, info) {
					return fmt.Errorf("%s would be compared with itself, as %s and %s both stand for it", name, earlier.input, input.Path)
				}
			}
			own = append(own, source{input.Path, info})
		}
		for _, s := range own {
			bySize[s.info.Size()] = append(bySize[s.info.Size()], s)
		}
	}
	return nil
}

// isTrace reports whether the file at path was written by --perfetto. The name does not show this, as a trace and a result are both
// JSON.
func isTrace(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const maxOpening = 1024
	decoder := json.NewDecoder(io.LimitReader(file, maxOpening))
	_, _ = decoder.Token() // the brace
	firstKey, _ := decoder.Token()
	return firstKey == "traceEvents"
}

// CheckFlat returns an error if any of inputs has subdirectories. Their runs are not read, so a pass would not cover them.
func CheckFlat(inputs ...Input) error {
	for _, dir := range inputs {
		if len(dir.subdirectories) > 0 {
			const problem = "%s has the subdirectory %s, which would be left out: name the files, as in %s"
			return fmt.Errorf(problem, dir.Path, dir.subdirectories[0], filepath.Join(dir.Path, "*.json"))
		}
	}
	return nil
}

// Fleet returns an Input for each file in dir. It returns an error if dir has subdirectories.
func Fleet(dir Input) ([]Input, error) {
	if err := CheckFlat(dir); err != nil {
		return nil, err
	}
	var inputs []Input
	for _, file := range dir.Files {
		inputs = append(inputs, Input{Path: file, Files: []string{file}})
	}
	return inputs, nil
}

// Files returns the files of all the inputs.
func Files(inputs []Input) (names []string) {
	for _, input := range inputs {
		names = append(names, input.Files...)
	}
	return names
}

// Load returns a Run for each of inputs; a directory becomes a group. An input that cannot be read gives a Run with Err set. unit
// is the unit of any cyclictest histogram, and options are the comparison's options.
func Load(inputs []Input, unit jitter.Nanos, options Options) []*Run {
	var paths []string
	for _, input := range inputs {
		paths = append(paths, input.Path)
	}
	dir := commonDirectory(paths)
	names := Files(inputs)
	// The figures for parts of a run (see maxParts) are needed only to show changes (for a pair), or to judge them
	// (with --max-regression).
	withParts := !options.Fleet && (len(inputs) == 2 || options.Gates())
	loaded := loadAll(names, func(path string) *Run {
		name := strings.TrimPrefix(path, dir)
		r, err := importer.Load(path, unit)
		if err != nil {
			return &Run{Name: name, Err: err}
		}
		run := summarise(name, r, options.Limits, withParts)
		run.Files = []string{path}
		return run
	})

	runs := make([]*Run, len(inputs))
	for i, input := range inputs {
		runs[i] = loaded[0]
		if input.isDirectory {
			runs[i] = group(strings.TrimPrefix(input.Path, dir), loaded[:len(input.Files)])
		}
		loaded = loaded[len(input.Files):]
	}
	return runs
}

// loadAll calls load for each of names, several at a time, and returns the runs in the order of names.
func loadAll(names []string, load func(path string) *Run) []*Run {
	runs := make([]*Run, len(names))
	next := make(chan int)
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxReaders) {
		readers.Go(func() {
			for i := range next {
				runs[i] = load(names[i])
			}
		})
	}
	for i := range names {
		next <- i
	}
	close(next)
	readers.Wait()
	return runs
}

// commonDirectory returns the longest directory prefix of all names, with its trailing separator, or "" if there is none.
func commonDirectory(names []string) string {
	dir, _ := filepath.Split(names[0])
	for _, name := range names {
		for !strings.HasPrefix(name, dir) {
			dir, _ = filepath.Split(dir[:len(dir)-1])
		}
	}
	return dir
}
