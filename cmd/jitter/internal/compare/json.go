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
	Baseline   string         `json:"baseline,omitempty"`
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
	Culprits []jsonCulprit     `json:"culprits,omitempty"`
	First    *jitter.Culprit   `json:"first_culprit,omitempty"`
}

type jsonCulprit struct {
	Name       string       `json:"name,omitempty"`
	Cause      jitter.Cause `json:"cause,omitempty"` // set only if Name is empty
	Change     changeKind   `json:"change"`
	Regression bool         `json:"regression"`
	Before     spikeStats   `json:"before"`
	After      spikeStats   `json:"after"`
}

type jsonFigure struct {
	Name   string     `json:"name"`
	Unit   string     `json:"unit"`
	Value  *float64   `json:"value"` // null if unknown
	Runs   []float64  `json:"runs,omitempty"`
	Change changeKind `json:"change,omitempty"`
}

// JSON writes the comparison for programs.
func (c *Comparison) JSON(w io.Writer) error {
	out := jsonComparison{
		Verdict:    c.Overall(),
		Limits:     c.verdict,
		Regression: jitter.None,
		Basis:      c.heading(),
		Baseline:   c.baseline,
		Notes:      c.notes(),
	}
	if c.Gates() {
		out.Regression = c.regression
	}
	for _, f := range c.findings() {
		out.Findings = append(out.Findings, f.Text)
	}
	for _, r := range c.rows {
		out.Runs = append(out.Runs, c.jsonRun(r))
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(out)
}

func (c *Comparison) jsonRun(r runRow) jsonRun {
	run := jsonRun{Name: r.Name, Files: r.Files, Start: r.Start, Verdict: r.Verdict, Complete: r.Complete, Reason: r.Reason}
	if r.Err != nil {
		run.Error = r.Err.Error()
		return run
	}
	run.First = r.first.culprit
	run.Differs = map[string]string{}
	for _, d := range c.differences {
		if value, ok := r.Facts[d.Key]; ok {
			run.Differs[d.Key] = value
		}
	}
	if r.View == nil {
		return run
	}
	changes := map[string]changeKind{}
	for _, o := range r.Outcomes {
		if isKnown(o.Before) {
			changes[o.Name] = o.Change
		}
	}
	for _, f := range c.figuresOf(r) {
		run.Figures = append(run.Figures, newJSONFigure(f, changes[f.name]))
	}
	for _, culprit := range r.Culprits {
		run.Culprits = append(run.Culprits, jsonCulprit{
			Name:       culprit.Key.Name,
			Cause:      culprit.Key.Cause,
			Change:     culprit.Change,
			Regression: culprit.Regression,
			Before:     culprit.Before,
			After:      culprit.After,
		})
	}
	return run
}

func newJSONFigure(f namedFigure, change changeKind) jsonFigure {
	out := jsonFigure{Name: f.name, Unit: "ns", Change: change}
	if f.kind == missedShare {
		out.Unit = "share"
	}
	if f.members != nil {
		out.Runs = f.runValues()
	}
	if f.known() {
		out.Value = &f.Value
	}
	return out
}
