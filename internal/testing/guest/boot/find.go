package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/takt/takt/internal/testing/guest"
)

const module = "github.com/takt/takt"

// A test is a test function that runs in the guest. Its name starts with [guest.TestPrefix].
type test struct {
	pkg  string // the import path of the test's package
	dir  string // the directory of that package's source
	name string // the function's name
}

func (t test) String() string { return strings.TrimPrefix(t.pkg, module+"/") + "." + t.name }

// testFunction matches the declaration of a guest test, and captures the function's name.
var testFunction = regexp.MustCompile(`(?m)^func (` + guest.TestPrefix + `[\pL\pN_]*)\(`)

// findTests returns the guest tests whose function names match wanted. It searches packages, which are patterns for go list, or the
// whole module if packages is empty. Only files that are built for the architecture a count.
//
// findTests reads the names from the source files, so that a package without a matching test need not be built.
func findTests(ctx context.Context, a arch, wanted *regexp.Regexp, packages []string) ([]test, error) {
	if len(packages) == 0 {
		packages = []string{module + "/..."}
	}
	args := append([]string{"list", "-json=ImportPath,Dir,TestGoFiles,XTestGoFiles"}, packages...)
	listing, err := goCommand(ctx, a, args...).Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	var tests []test
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var pkg struct {
			ImportPath, Dir           string
			TestGoFiles, XTestGoFiles []string
		}
		if err := decoder.Decode(&pkg); err != nil {
			return nil, fmt.Errorf("go list: %w", err)
		}
		for _, file := range slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles) {
			source, err := os.ReadFile(filepath.Join(pkg.Dir, file))
			if err != nil {
				return nil, err
			}
			for _, match := range testFunction.FindAllStringSubmatch(string(source), -1) {
				if wanted.MatchString(match[1]) {
					tests = append(tests, test{pkg: pkg.ImportPath, dir: pkg.Dir, name: match[1]})
				}
			}
		}
	}
	if len(tests) == 0 {
		return nil, errors.New("no test matches")
	}
	return tests, nil
}
