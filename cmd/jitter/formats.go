package main

import (
	"io"

	"github.com/takt/takt/cmd/jitter/internal/report"
	"github.com/takt/takt/jitter"
)

// A format is a kind of file that a result can be written as.
type format struct {
	name   string                                // the name of its flag, and its key in a profile
	about  string                                // what the file holds, for the flag's help
	render func(io.Writer, *jitter.Result) error // nil for a file that is written during the run
}

var formats = []format{
	{"json", "the result as JSON", func(w io.Writer, r *jitter.Result) error { return report.JSON(w, r) }},
	{"html", "a self-contained web page", report.HTML},
	{"hlog", "an HdrHistogram interval log of latency", report.HLog},
	{"junit", "JUnit XML with a case for each limit", report.JUnit},
	{"perfetto", "the worst spikes, for ui.perfetto.dev,", report.Perfetto},
	{"metrics", "Prometheus metrics, every 10s,", nil},
	{"samples", "every cycle as CSV", nil},
}

func formatNames() (names []string) {
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

// renderers holds the function that writes each format, by the format's name. The key "text" is for the text report.
type renderers map[string]func(io.Writer) error

func (o *outputs) resultRenderers(r *jitter.Result) renderers {
	text := report.Text
	if o.verbose {
		text = report.Verbose
	}
	all := renderers{"text": func(w io.Writer) error { return text(w, r) }}
	all["metrics"] = func(w io.Writer) error { return o.metrics.Write(w, r) }
	for _, f := range formats {
		if f.render != nil {
			all[f.name] = func(w io.Writer) error { return f.render(w, r) }
		}
	}
	return all
}

// textAndJSON returns the renderers of a command that has only two formats. text writes the text report, and document is encoded as
// the JSON.
func textAndJSON(text func(io.Writer) error, document any) renderers {
	return renderers{"text": text, "json": func(w io.Writer) error { return report.JSON(w, document) }}
}
