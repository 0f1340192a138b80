package jitter

import (
	"encoding/json"

	"github.com/takt/takt/rt"
)

// A Setup holds, as typed values, the obtained settings that verdicts, checks and
// reports depend on. A field is zero if the result does not say.
type Setup struct {
	Method  Method
	CPUs    rt.CPUSet // those that were measured
	Policy  rt.Policy
	CStates CStates
}

// Recorded is the method in the result of a [Recorder]. [Measure] does not accept it.
const Recorded Method = "recorder"

// setup decodes the obtained settings of a saved result.
func (s Settings) setup() Setup {
	setup := Setup{Method: Method(s["method"]), Policy: rt.Policy(s["policy"]), CStates: CStates(s["cstates"])}
	if cpus, err := rt.ParseCPUSet(s["cpus"]); err == nil && len(cpus) > 0 {
		setup.CPUs = cpus
	}
	return setup
}

// resultFields is a Result without its methods, so that encoding/json reads it field by field.
type resultFields Result

// UnmarshalJSON implements [encoding/json.Unmarshaler]. It fills in Setup, and
// checks nothing: to load a file, use [ReadResult].
func (r *Result) UnmarshalJSON(text []byte) error {
	if err := json.Unmarshal(text, (*resultFields)(r)); err != nil {
		return err
	}
	r.Setup = r.Obtained.setup()
	return nil
}
