// Package profile reads profiles: TOML files whose keys are the command's flags.
package profile

import (
	"reflect"
	"strings"
)

// A Profile has a field for each flag that a profile can set, whose type says how the value may be written.
// To let profiles set a new flag, add its field. The flag itself parses the value.
type Profile struct {
	Period      timeValue   `key:"period"`
	Duration    timeValue   `key:"duration"`
	CPUs        cpuList     `key:"cpus"`
	Limits      textList    `key:"limit"`
	Loads       textList    `key:"load"`
	LoadCPUs    cpuList     `key:"load-cpus"`
	Work        timeValue   `key:"work"`
	Priority    numberValue `key:"priority"`
	Policy      textValue   `key:"policy"`
	Phase       timeValue   `key:"phase"`
	Spin        timeValue   `key:"spin"`
	Slack       timeValue   `key:"slack"`
	CStates     textValue   `key:"cstates"`
	ExitLatency timeValue   `key:"exit-latency"`
	Method      textValue   `key:"method"`
	Trace       textValue   `key:"trace"`
	BreakOn     timeValue   `key:"break-on"`
	TraceMark   boolValue   `key:"trace-mark"`
	Labels      textList    `key:"label"`
	JSON        textValue   `key:"json"`
	HTML        textValue   `key:"html"`
	HLog        textValue   `key:"hlog"`
	JUnit       textValue   `key:"junit"`
	Metrics     textValue   `key:"metrics"`
	Samples     textValue   `key:"samples"`

	// Settings has the same values in the order of the file, each with its place there.
	Settings []Setting
}

// A field takes the values of a setting, if they are written as its type allows.
type field interface{ decode(*Setting) error }

func (p *Profile) fields() map[string]field {
	fields := map[string]field{}
	for declared, value := range reflect.ValueOf(p).Elem().Fields() {
		if key, ok := declared.Tag.Lookup("key"); ok {
			fields[key] = value.Addr().Interface().(field)
		}
	}
	return fields
}

// HasKey reports whether a profile can set the named flag.
func HasKey(flag string) bool { return new(Profile).fields()[flag] != nil }

// Parse reads a profile. The name is for errors.
func Parse(name string, text []byte) (*Profile, error) {
	settings, err := parseSettings(name, text)
	if err != nil {
		return nil, err
	}
	p := &Profile{Settings: settings}
	fields := p.fields()
	for i, s := range settings {
		if fields[s.Flag] == nil {
			return nil, s.Errorf("unknown key; the keys are the flags of jitter --help, and the tables [limits] and [labels]")
		}
		if err := fields[s.Flag].decode(&settings[i]); err != nil {
			return nil, err
		}
	}
	return p, nil
}

type (
	textValue   string   // text in quotes
	timeValue   string   // text in quotes, or a bare 0
	numberValue string   // a number, with or without quotes
	boolValue   bool     // true or false
	cpuList     string   // a number, text such as "0,2-5", or an array of those
	textList    []string // text in quotes, or an array of it
)

func (v *textValue) decode(s *Setting) error {
	*v = textValue(s.joined())
	return s.check(form{})
}

func (v *timeValue) decode(s *Setting) error {
	*v = timeValue(s.joined())
	return s.check(form{number: *v == "0"})
}

func (v *numberValue) decode(s *Setting) error {
	*v = numberValue(s.joined())
	return s.check(form{number: true})
}

func (v *boolValue) decode(s *Setting) error {
	*v = s.joined() == "true"
	return s.check(form{boolean: true})
}

func (v *cpuList) decode(s *Setting) error {
	*v = cpuList(s.joined())
	s.Values = []string{string(*v)} // the flag takes the whole list at once
	return s.check(form{number: true, array: true})
}

func (v *textList) decode(s *Setting) error {
	*v = append(*v, s.Values...)
	return s.check(form{array: true})
}

func (s Setting) joined() string { return strings.Join(s.Values, ",") }

// A form is the way that a value is written. The zero form is text in quotes.
type form struct {
	boolean bool
	number  bool // or a date
	array   bool
}

func (s Setting) check(allowed form) error {
	switch {
	case s.written.boolean != allowed.boolean:
		return s.Errorf("wrong type: true and false are for trace-mark, which takes nothing else")
	case s.written.number && !allowed.number:
		return s.Errorf("wrong type: it takes text in quotes, with any unit, not the number %s", s.Values[0])
	case s.written.array && !allowed.array:
		return s.Errorf("wrong type: it takes one value, not an array")
	}
	return nil
}
