package compare

import (
	"encoding/json"
	"io"
	"time"

	"github.com/takt/takt/jitter"
)

type jsonComparison struct {
	Verdict    jitter.Verdict `json:"verdict"`
	Limits     jitter.Verdict `json:"limits_verdict"`
	Regression jitter.Verdict `json:"regression_verdict"`
	Basis      string         `json:"basis"`
	Baseline   string         `json:"baseline"`
	Findings   []string       `json:"findings,omitempty"`
	Notes      []string       `json:"notes,omitempty"`
	Runs       []jsonRun      `json:"runs"`
}

type jsonRun struct {
	Name     string            `json:"name"`
	Files    []string          `json:"files,omitempty"`
	Error    string            `json:"error,omitempty"`
	Start    time.Time         `json:"start,omitzero"`
	Verdict  jitter.Verdict    `json:"verdict"`
	Complete bool              `json:"complete"`
	Reason   string            `json:"reason,omitempty"`
	Differs  map[string]string `json:"differs,omitempty"`
	Figures  []jsonFigure      `json:"figures,omitempty"`
}

type jsonFigure struct {
	Name   string    `json:"name"`
	Unit   string    `json:"unit"`
	Value  *float64  `json:"value"` // null if unknown
	Runs   []float64 `json:"runs,omitempty"`
	Change Change    `json:"change,omitempty"`
}

// JSON writes the comparison for programs.
func (c *Comparison) JSON(w io.Writer) error {
	out := jsonComparison{
		Verdict:    c.Overall(),
		Limits:     c.Verdict,
		Regression: jitter.None,
		Basis:      c.heading(),
		Baseline:   c.Baseline,
		Notes:      c.notes(),
	}
	if c.gates() {
		out.Regression = c.Regression
	}
	for _, f := range c.findings() {
		out.Findings = append(out.Findings, f.Text)
	}
	for _, r := range c.Rows {
		out.Runs = append(out.Runs, c.jsonRun(r))
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(out)
}

func (c *Comparison) jsonRun(r Row) jsonRun {
	run := jsonRun{Name: r.Name, Files: r.Files, Start: r.Start, Verdict: r.Verdict, Complete: r.Complete, Reason: r.Reason}
	if r.Err != nil {
		run.Error = r.Err.Error()
		return run
	}
	run.Differs = map[string]string{}
	for _, d := range c.Differences {
		if value, ok := r.Facts[d.Key]; ok {
			run.Differs[d.Key] = value
		}
	}
	if r.View == nil {
		return run
	}
	for i, name := range c.figureNames() {
		f := newJSONFigure(name, r.View.Figures[i])
		if i == Missed {
			f.Unit = "share"
		}
		if r.Changes != nil {
			f.Change = r.Changes[i]
		}
		run.Figures = append(run.Figures, f)
	}
	changes := map[string]Change{}
	for _, w := range r.Work {
		changes[w.Name] = w.Change
	}
	for _, w := range r.work {
		f := newJSONFigure(w.name, w.Figure)
		f.Change = changes[w.name]
		run.Figures = append(run.Figures, f)
	}
	return run
}

func newJSONFigure(name string, f Figure) jsonFigure {
	out := jsonFigure{Name: name, Unit: "ns", Runs: f.runs}
	if f.Value >= 0 {
		out.Value = &f.Value
	}
	return out
}
