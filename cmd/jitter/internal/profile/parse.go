package profile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
)

// pairTables maps the name of a TOML table to a flag, which gets each entry of the table as "key=value". So max = "50us" under
// [limits] means --limit max=50us.
var pairTables = map[string]string{"limits": "limit", "limit": "limit", "labels": "label", "label": "label"}

// These limits are far above any real profile.
const (
	maxKeys      = 1000
	maxMegabytes = 1
)

// A parser collects the settings of one profile from go-toml's low-level parser.
type parser struct {
	unstable.Parser
	name     string // the profile's name, for error messages
	settings []Setting
	seen     map[string]bool // the full dotted keys so far, to detect duplicates
}

// parseSettings returns a Setting for each key in text, the profile called name. The parts of a dotted key are joined again, so
// p99.9 needs no quotes.
func parseSettings(name string, text []byte) ([]Setting, error) {
	p := parser{name: name, seen: map[string]bool{}}
	var table []string
	for p.Reset(text); p.NextExpression(); {
		e := p.Expression()
		if e.Kind != unstable.KeyValue {
			table, _ = keyOf(e, nil)
		} else if err := p.add(e, table); err != nil {
			return nil, err
		}
	}
	if bad, ok := errors.AsType[*unstable.ParserError](p.Error()); ok {
		// The highlight is a slice of text, so their capacities give its offset.
		before := text[:min(max(cap(text)-cap(bad.Highlight), 0), len(text))]
		line, _, _ := bytes.Cut(text[bytes.LastIndexByte(before, '\n')+1:], []byte("\n"))
		hint := `text goes in straight quotes, as in period = "50us"`
		invisible := invisibleIn(line)
		if !utf8.Valid(line) {
			hint = "save the file as UTF-8"
		} else if invisible != "" {
			bad.Message = "the line has " + invisible // the parser would name only its first byte
			hint = "delete it, or type a plain space"
		}
		return nil, fmt.Errorf("%s:%d: %.80s: %s; %s", name, 1+bytes.Count(before, []byte("\n")), bytes.TrimSpace(line), bad.Message, hint)
	}
	if p.Error() == nil && len(p.settings) == 0 {
		return nil, fmt.Errorf("%s: the profile has no settings", name)
	}
	return p.settings, p.Error()
}

// invisibleIn names the first character of line that looks like a space or is invisible, but that TOML does not accept as white
// space. It returns "" if there is none.
func invisibleIn(line []byte) string {
	for _, r := range string(line) {
		switch {
		case r == '\u00a0' || r == '\u202f':
			return fmt.Sprintf("a no-break space (%U)", r)
		case r > unicode.MaxASCII && unicode.In(r, unicode.Z, unicode.Cf):
			return fmt.Sprintf("an invisible character (%U)", r)
		}
	}
	return ""
}

// keyOf returns the parts of e's dotted key, after those of the enclosing table. at is the position of the last part in the text.
func keyOf(e *unstable.Node, table []string) (key []string, at unstable.Range) {
	key = append(key, table...)
	for parts := e.Key(); parts.Next(); {
		key, at = append(key, string(parts.Node().Data)), parts.Node().Raw
	}
	return key, at
}

// add appends the key-value expression e to p.settings. table is the key of the enclosing table. For an inline table of limits or
// labels, add appends a setting for each entry.
func (p *parser) add(e *unstable.Node, table []string) error {
	key, at := keyOf(e, table)
	value, fullKey := e.Value(), strings.Join(key, ".")
	s := Setting{Flag: fullKey, where: fmt.Sprintf("%s:%d: %.80s", p.name, p.Shape(at).Start.Line, fullKey)}
	if p.seen[fullKey] {
		return s.Errorf("the key is given twice")
	}
	p.seen[fullKey] = true
	if len(p.seen) > maxKeys {
		return s.Errorf("a profile has at most %d keys", maxKeys)
	}
	if value.Kind == unstable.InlineTable && pairTables[key[0]] != "" {
		for inner := value.Children(); inner.Next(); {
			if err := p.add(inner.Node(), key); err != nil {
				return err
			}
		}
		return nil
	}
	prefix, items := "", []*unstable.Node{value}
	flag := pairTables[key[0]]
	if flag != "" && len(key) > 1 {
		s.Flag, prefix = flag, strings.Join(key[1:], ".")+"="
	} else if value.Kind == unstable.Array {
		s.syntax.array = true
		items = nil
		for inner := value.Children(); inner.Next(); {
			items = append(items, inner.Node())
		}
	}
	for _, item := range items {
		if item.Kind == unstable.Array || item.Kind == unstable.InlineTable {
			return s.Errorf("wrong type: an array or a table does not belong here")
		}
		s.Values = append(s.Values, prefix+string(item.Data))
		if prefix == "" { // a limit or a label becomes text, however it is written
			s.syntax.boolean = item.Kind == unstable.Bool
			s.syntax.number = s.syntax.number || (item.Kind != unstable.String && item.Kind != unstable.Bool)
		}
	}
	p.settings = append(p.settings, s)
	return nil
}
