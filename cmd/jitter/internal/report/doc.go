// Package report renders a jitter.Result. Each format is made from the Result alone, so a saved run loses nothing.
//
// A format is one function, func(io.Writer, *jitter.Result) error, in a file of its name: see text.go, html.go and
// hlog.go. To add one, write that function, list it in resultRenderers in cmd/jitter/report.go, and give its name to
// newOutputs, which makes the flag. The sentences and tables that formats share are in words.go, facts.go, tables.go,
// counters.go, causes.go, parts.go, ranking.go and advice.go.
package report
