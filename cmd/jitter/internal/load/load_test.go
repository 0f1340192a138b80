package load

import (
	"slices"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string][]string{
		"cpu": {"cpu"}, " cpu, disk ": {"cpu", "disk"}, "all": Kinds, "none": nil, "sleep 1,2": {"sleep 1,2"}, "a|b": {"a|b"},
	} {
		if got, err := Parse(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"", " ", "cpus", "cpu,dsk", "cpu, dsk", "cpu,"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q: %q", text, got)
		}
	}
}
