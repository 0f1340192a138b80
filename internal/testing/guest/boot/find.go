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

// A test is one test function.
type test struct {
	pkg  string // import path
	dir  string // of the package's source
	name string
}

func (t test) String() string { return strings.TrimPrefix(t.pkg, module+"/") + "." + t.name }

var testFunction = regexp.MustCompile(`(?m)^func (` + guest.TestPrefix + `[\pL\pN_]*)\(`)

// findTests returns the guest tests of packages whose names match wanted. It reads the names from the source, so that only packages with
// such a test need building.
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
