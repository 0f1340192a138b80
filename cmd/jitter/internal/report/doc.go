// Package report renders a jitter.Result. Each format is made from the Result alone, so a saved run loses nothing.
//
// A format is one function, func(io.Writer, *jitter.Result) error, in a file of its name: see text.go, html.go and hlog.go. To add
// a format, write that function and give it a row in cmd/jitter/formats.go.
//
// Wording and columns that depend on the kind of run are in a style: see style.go, and deadlines.go, poll.go and watch.go for the
// three styles. The other files hold the sentences and tables that the formats share.
//
// A spike is one of a run's worst cycles. Its cause is a category, such as "preempted", and its culprit is the task, interrupt or
// kernel limit that was responsible. The ranking totals the spikes by culprit. A remedy is a sentence of advice against a culprit.
// A parameter called distribution is a name that [jitter.Thread.Distribution] accepts, such as "latency" or "work".
package report
