package compare

import "testing"

func TestAnotherTraceIsListedButComparable(t *testing.T) {
	for _, facts := range []map[string]string{{}, {"trace": "stacks"}} {
		runs := []*Run{{Name: "a", Facts: facts}, {Name: "b", Facts: map[string]string{"trace": "on"}}}
		listed := differences(runs)
		if len(mismatches(runs)) > 0 || len(listed) != 1 || listed[0].Key != "trace" {
			t.Errorf("%v: cautions %q, differences %v", facts, mismatches(runs), listed)
		}
	}
}
