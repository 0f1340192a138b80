package rttests

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A flag describes one command-line option for getopt. A flag takes no value, a required value or an optional one. An optional
// value is either joined to the flag, or is the next word if that word starts with one of the characters in optionalStart.
type flag struct {
	short         byte // the flag's letter; 0 if it has only a long name
	long          string
	value         string // the value's name in the help, such as "FILE"; empty if the flag takes no value
	optionalStart string // empty unless the value is optional
	help          string
	set           func(value string) error // nil for a flag that is not supported, with the reason in help
}

// getopt parses args as getopt_long does: it accepts clusters of short flags, and any unique prefix of
// a long name. It returns the first error, but goes on parsing after it.
func getopt(flags []flag, args []string) (first error) {
	apply := func(f *flag, name, value string, given bool) error {
		switch {
		case f.set == nil:
			return fmt.Errorf("%s is not supported: %s", name, f.help)
		case given && f.value == "":
			return fmt.Errorf("%s takes no value", name)
		case given || f.value == "":
		case len(args) > 0 && (f.optionalStart == "" || (args[0] != "" && strings.Contains(f.optionalStart, args[0][:1]))):
			value, args = args[0], args[1:]
		case f.optionalStart == "":
			return fmt.Errorf("%s needs a value; see --help", name)
		}
		if err := f.set(value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	keepFirst := func(err error) { first = cmp.Or(first, err) }
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		switch {
		case strings.TrimSpace(word) == "" || word == "--":
		case strings.HasPrefix(word, "--"):
			name, value, given := strings.Cut(word[2:], "=")
			f, err := findLong(flags, name)
			if err == nil {
				err = apply(f, "--"+f.long, value, given)
			}
			keepFirst(err)
		case len(word) > 1 && word[0] == '-':
			for rest := word[1:]; rest != ""; {
				f := findShort(flags, rest[0])
				name := "-" + rest[:1]
				value := ""
				if f == nil {
					keepFirst(fmt.Errorf("unknown flag %s in %q; see --help", name, word))
					break
				}
				rest = rest[1:]
				if f.value != "" {
					value, rest = rest, ""
				}
				keepFirst(apply(f, name, value, value != ""))
			}
		default:
			keepFirst(fmt.Errorf("unexpected word %q; see --help", word))
		}
	}
	return first
}

func findShort(flags []flag, c byte) *flag {
	for i := range flags {
		if flags[i].short == c && c != 0 {
			return &flags[i]
		}
	}
	return nil
}

func findLong(flags []flag, name string) (*flag, error) {
	var names []string
	for i := range flags {
		if flags[i].long == name {
			return &flags[i], nil
		} else if strings.HasPrefix(flags[i].long, name) {
			names = append(names, "--"+flags[i].long)
		}
	}
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("unknown flag --%s; see --help", name)
	case len(names) == 1 || (len(names) == 2 && names[0] == "--priority"):
		// Old scripts write --prio for --priority, which was unambiguous until cyclictest added --priospread.
		return findLong(flags, names[0][2:])
	}
	return nil, fmt.Errorf("--%s could be %s", name, strings.Join(names, " or "))
}

// flagHelp returns the part of the help that lists flags.
func flagHelp(flags []flag) string {
	var s, unsupported strings.Builder
	for _, f := range flags {
		name := "    --" + f.long
		if f.short != 0 {
			name = fmt.Sprintf("-%c, --%s", f.short, f.long)
		}
		if f.optionalStart != "" {
			name += "[=" + f.value + "]"
		} else if f.value != "" {
			name += "=" + f.value
		}
		if f.set == nil {
			unsupported.WriteString(" --" + f.long)
		} else {
			fmt.Fprintf(&s, "  %-26s %s\n", name, f.help)
		}
	}
	return s.String() + "\nNot supported:" + unsupported.String() + "\n"
}

func setTrue(b *bool) func(string) error {
	return func(string) error {
		*b = true
		return nil
	}
}

func setString(s *string) func(string) error {
	return func(v string) error {
		*s = v
		if v == "" {
			return errors.New("the value is empty")
		}
		return nil
	}
}

// setNumber returns a function that parses a whole number from minValue to maxValue into to. The
// function refuses a suffix, which cyclictest ignores: to cyclictest, -i 1ms is 1 µs.
func setNumber(to *int64, minValue, maxValue int64) func(string) error {
	return func(v string) error {
		bare := strings.TrimRightFunc(strings.TrimSpace(v), unicode.IsLetter)
		n, err := strconv.ParseInt(bare, 10, 64)
		if err == nil && n >= minValue && n <= maxValue {
			*to = n // stored even with a suffix: ReadSaved needs the value that cyclictest used
		}
		if err != nil || n < minValue || n > maxValue || bare != strings.TrimSpace(v) {
			return fmt.Errorf("%q is not a whole number from %d to %d, without a unit", v, minValue, maxValue)
		}
		return nil
	}
}

func setDuration(to *time.Duration) func(string) error {
	units := map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
	return func(v string) error {
		text := strings.ToLower(strings.TrimSpace(v))
		count := strings.TrimRight(text, "smhd")
		unit := units[text[len(count):]]
		var n int64
		if unit == 0 || setNumber(&n, 0, int64(math.MaxInt64/unit))(count) != nil {
			return fmt.Errorf("%q is not a whole number of seconds, or of m, h or d", v)
		}
		*to = time.Duration(n) * unit
		return nil
	}
}
