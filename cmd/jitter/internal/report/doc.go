// Package report renders a jitter.Result. Each format is made from the Result alone, so a saved run loses nothing.
//
// A format is one function, func(io.Writer, *jitter.Result) error, in a file of its name: see text.go, html.go and
// hlog.go. To add one, write that function and give it a row in cmd/jitter/formats.go.
//
// What differs between methods is in a style: see style.go, and deadlines.go, poll.go and watch.go for the styles.
// The other files hold the sentences and tables that the formats share.
package report
