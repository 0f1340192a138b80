// Package profile reads profiles: TOML files whose keys are the command's flags.
// It checks only the TOML type of each value. The flag parses the value itself.
package profile

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/takt/takt/cmd/jitter/internal/files"
	"github.com/takt/takt/configs"
)

// A Setting is one key of a profile, converted to a flag and its values.
type Setting struct {
	Flag   string   // the flag's name, without dashes
	Values []string // the flag is set once for each of these

	syntax syntax
	where  string // "file:line: key", for error messages
}

// Errorf returns an error that names the file, the line and the key.
func (s Setting) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", s.where, fmt.Errorf(format, args...))
}

// Names returns the names of the built-in profiles.
func Names() []string {
	names, _ := fs.Glob(configs.Profiles, "*.toml") // the pattern is valid
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], ".toml")
	}
	return names
}

// Text returns the built-in profile called name or, if there is none, the contents of the file at that path.
func Text(name string) ([]byte, error) {
	if text, err := configs.Profiles.ReadFile(name + ".toml"); err == nil {
		return text, nil
	}
	text, err := files.Read(name, maxMegabytes)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%q is neither a file nor a built-in profile (%s)", name, strings.Join(Names(), ", "))
	}
	return text, err
}

// Load returns the settings of the profile called name, which [Text] finds. forms has every key that a profile may set, with the
// types that the key accepts.
func Load(name string, forms map[string]Form) ([]Setting, error) {
	text, err := Text(name)
	if err != nil {
		return nil, err
	}
	return parse(name, text, forms)
}

// parse returns the settings in the order of the text. name appears in errors.
func parse(name string, text []byte, forms map[string]Form) ([]Setting, error) {
	settings, err := parseSettings(name, text)
	if err != nil {
		return nil, err
	}
	for i, s := range settings {
		form, known := forms[s.Flag]
		if !known {
			return nil, s.Errorf("unknown key; the keys are the flags of jitter --help, and the tables [limits] and [labels]")
		}
		if err := form.check(s); err != nil {
			return nil, err
		}
		if form == Set { // the flag takes the whole set as one value
			settings[i].Values = []string{strings.Join(s.Values, ",")}
		}
	}
	return settings, nil
}
