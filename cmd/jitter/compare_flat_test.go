package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

func TestLimitsNeverLeaveOutASubdirectory(t *testing.T) {
	site := t.TempDir()
	testenv.Check(t, os.Mkdir(filepath.Join(site, "rack2"), 0o700))
	testenv.Check(t, os.WriteFile(filepath.Join(site, "run.json"), nil, 0o600))
	code, err := runCompare(t.Context(), env{}, []string{site, "other.json", "--limit", "max=1s"})
	if code != exitError || err == nil || !strings.Contains(err.Error(), "subdirectory rack2") {
		t.Errorf("exit code %d, %v", code, err)
	}
}
