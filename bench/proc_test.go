package main

import "testing"

func TestProcFields(t *testing.T) {
	const text = "model\t\t: 85\nmodel name\t: Example: 2 GHz\nVmHWM:\t    2048 kB\n"
	got := procField(text, "model name")
	if got != "Example: 2 GHz" {
		t.Errorf("the model name is %q", got)
	}
	if got, ok := procBytes(text, "VmHWM"); !ok || got != 2<<20 {
		t.Errorf("VmHWM is %v, %v; want 2 MiB", got, ok)
	}
	if _, ok := procBytes(text, "VmRSS"); ok {
		t.Error("found a size that is not there")
	}
}
