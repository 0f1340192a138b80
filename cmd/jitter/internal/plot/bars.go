package plot

import "slices"

// Bars are stacked bars with one legend. Each bar fills the page's width.
type Bars []Bar

// A Bar has a line of text above it, which starts with Title, and a Note below.
type Bar struct {
	Title, Text, Note string
	Segments          []Segment
	Before, After     float64 // the empty room on each side of the segments, in their unit
}

// A Segment is a stretch of a bar.
type Segment struct {
	Length float64 // in any unit
	Colour int     // from 0 to 7, or Hollow or Grey
	Kind   string  // its name in the legend
	Title  string  // its tooltip
}

// Class returns the class in page.html that gives the segment its colour.
func (s Segment) Class() string { return colourClass(s.Colour) }

// Legend returns a segment of each kind, in the order in which they appear.
func (bars Bars) Legend() (legend []Segment) {
	for _, bar := range bars {
		for _, s := range bar.Segments {
			entry := Segment{Colour: s.Colour, Kind: s.Kind}
			if !slices.Contains(legend, entry) {
				legend = append(legend, entry)
			}
		}
	}
	return legend
}
