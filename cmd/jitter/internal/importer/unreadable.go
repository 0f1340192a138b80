package importer

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
)

// otherRTTest matches the command line of a program in rt-tests whose JSON looks like cyclictest's.
var otherRTTest = regexp.MustCompile(
	`^(?:\S*/)?(cyclicdeadline|deadline_test|pi_stress|pmqtest|ptsematest|rt-migrate-test|signaltest|sigwaittest|ssdd|svsematest)\b`)

// overflowRow matches the row of overflows in rtla's histograms.
var overflowRow = regexp.MustCompile(`(?m)^\s*over:\s*\d`)

// unreadableTools lists the tools whose output jitter recognizes but cannot read. mark is a string that identifies the output.
var unreadableTools = []struct{ name, mark string }{
	{"rtla osnoise hist", "# RTLA osnoise histogram"},
	{"rtla osnoise top", "Operating System Noise"},
	{"rtla hwnoise", "Hardware-related Noise"},
	{"the kernel's timerlat tracer", "# tracer: timerlat"},
	{"the kernel's osnoise tracer", "# tracer: osnoise"},
	{"the kernel's hwlat tracer", "# tracer: hwlat"},
	{"hwlatdetect --report", ", inner:"},
	{"rteval", "<rteval"},
	{"rteval", "rteval (v"},
	{"sysjitter", "int_total(ns):"},
	{"HdrHistogram's table of percentiles", "1/(1-Percentile)"},
	{"ptsematest, pmqtest, sigwaittest or svsematest", " -> #"},
	{"signaltest or cyclicdeadline, or a damaged cyclictest summary", " Act:"},
}

// checkUnreadable returns an error if text is the output of one of unreadableTools, or an rtla histogram without its header.
func checkUnreadable(text []byte) error {
	for _, tool := range unreadableTools {
		if bytes.Contains(text, []byte(tool.mark)) {
			return unreadable(tool.name)
		}
	}
	if overflowRow.Match(text) {
		return errors.New("this histogram of rtla has no header, so it may be timerlat's or osnoise's, in any unit; run it without --no-header")
	}
	return nil
}

func unreadable(tool string) error {
	return fmt.Errorf("this is the output of %s, which jitter cannot read", tool)
}
