package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/takt/takt/internal/testing/testenv"
)

// saveOutput saves what a subcommand prints, and returns the file.
func saveOutput(t *testing.T, command string, args ...string) string {
	path := filepath.Join(t.TempDir(), "generated")
	testenv.Check(t, os.WriteFile(path, []byte(render(t, command, nil, args...)), 0o644))
	return path
}

// completions are command lines up to the cursor, and one word that each must offer.
var completions = map[string]string{
	"jitter au":               "audit",
	"jitter --per":            "--period",
	"jitter --method po":      "poll",
	"jitter --profile dp":     "dpdk",
	"jitter compare --max":    "--max-regression",
	"jitter report manual_li": "manual_linux_test.go",
	"jitter completion z":     "zsh",
}

func TestShellsComplete(t *testing.T) {
	for shell, script := range map[string]string{
		"bash": `source "$FILE"; COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _jitter; echo "${COMPREPLY[@]}"`,
		"fish": `source $FILE; complete -C "$LINE"`,
	} {
		t.Run(shell, func(t *testing.T) {
			program, file := testenv.Program(t, shell), saveOutput(t, "completion", shell)
			for line, want := range completions {
				cmd := exec.CommandContext(t.Context(), program, "-c", script)
				cmd.Env = append(os.Environ(), "FILE="+file, "LINE="+line, "HOME="+t.TempDir())
				out, err := cmd.CombinedOutput()
				if err != nil || !slices.Contains(strings.Fields(string(out)), want) {
					t.Errorf("%q offers %q, not %s: %v", line, out, want, err)
				}
			}
		})
	}
}

// zsh completes only in a terminal, so this checks that it loads the function.
func TestZshLoadsItsCompletion(t *testing.T) {
	const script = `autoload -U compinit; compinit -uD; source "$0"; print $_comps[jitter]`
	completion := saveOutput(t, "completion", "zsh")
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, "zsh"), "-fc", script, completion).CombinedOutput()
	if err != nil || string(out) != "_jitter\n" {
		t.Errorf("%v: %s", err, out)
	}
}

func TestManPageHasEveryFlagAndNoWarning(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "groff"), "-man", "-Tascii", "-P-cbou", "-ww", saveOutput(t, "man"))
	var warnings strings.Builder
	cmd.Stderr = &warnings
	page := string(testenv.Must(cmd.Output()))
	flags := 0
	for _, c := range describeCommands(t.Context()) {
		for _, f := range c.Flags {
			flags++
			if !strings.Contains(page, "--"+f.Name) {
				t.Errorf("--%s of %q is missing", f.Name, c.Name)
			}
		}
	}
	if warnings.Len() > 0 || flags < 40 {
		t.Errorf("%d flags; %s", flags, &warnings)
	}
}
