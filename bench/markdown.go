package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// A unit formats a figure for a table. The functions below are the units. percent and finePercent take a fraction, where 1 is 100%.
type unit func(float64) string

func count(v float64) string       { return strconv.FormatFloat(v, 'f', -1, 64) }
func percent(v float64) string     { return fmt.Sprintf("%.2f%%", 100*v) }
func times(v float64) string       { return fmt.Sprintf("%.2f×", v) }
func finePercent(v float64) string { return fmt.Sprintf("%.4f%%", 100*v) }
func hundredths(v float64) string  { return fmt.Sprintf("%.2f", v) }

const megabyte = 1e6

func megabytes(bytes float64) string { return fmt.Sprintf("%.1f MB", bytes/megabyte) }

func nanoseconds(v float64) string {
	switch {
	case v < 1e3:
		return fmt.Sprintf("%.0f ns", v)
	case v < 1e6:
		return fmt.Sprintf("%.1f µs", v/1e3)
	}
	return fmt.Sprintf("%.2f ms", v/1e6)
}

func (u unit) format(v float64) string {
	switch {
	case math.IsNaN(v):
		return "n/a"
	case math.IsInf(v, 1):
		return "∞"
	}
	return u(v)
}

// printTable prints t as Markdown, with the figures in r, and then the verdicts on t's targets.
func printTable(w io.Writer, t table, r results) {
	head := []string{""}
	for _, col := range t.columns {
		head = append(head, col.figure)
	}
	printHead(w, head...)
	for _, c := range t.contenders {
		row := []string{c.name}
		for _, col := range t.columns {
			row = append(row, col.unit.format(figure(c.name, col.figure)(r)))
		}
		printRow(w, row...)
	}
	if t.note != "" {
		fmt.Fprintf(w, "\n%s\n", t.note)
	}
	if len(t.targets) == 0 {
		return
	}
	fmt.Fprintln(w)
	printHead(w, "Target", "Measured", "Bound", "Verdict")
	for _, goal := range t.targets {
		printTarget(w, goal, r)
	}
}

func printTarget(w io.Writer, goal target, r results) {
	var names, values, bounds []string
	for t := &goal; t != nil; t = t.alternative {
		sign := "≤ "
		if t.isMinimum {
			sign = "≥ "
		}
		names = append(names, t.name)
		values = append(values, t.unit.format(t.value(r)))
		bounds = append(bounds, sign+t.unit.format(t.bound))
	}
	verdict := "MISSED"
	if goal.met(r) {
		verdict = "met"
	}
	printRow(w, strings.Join(names, ", or "), strings.Join(values, ", "), strings.Join(bounds, ", or "), verdict)
}

func printHead(w io.Writer, cells ...string) {
	printRow(w, cells...)
	fmt.Fprintf(w, "|---|%s\n", strings.Repeat("--:|", len(cells)-1))
}

func printRow(w io.Writer, cells ...string) {
	fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
}
