package plot

import "slices"

// Bars are stacked bars with one legend. Each bar fills the page's width.
type Bars []Bar

// A Bar is one horizontal stacked bar. Title and Text form a line above it, and Note a line below.
type Bar struct {
	Title, Text, Note string
	Segments          []Segment
	Before, After     float64 // the empty space to the left and right of the segments, in the unit of Segment.Length
}

// A Segment is one coloured piece of a bar.
type Segment struct {
	Length float64 // in any unit, which must be the same throughout a bar
	Colour int     // a palette index from 0 to 7, or Hollow or Grey
	Kind   string  // the segment's name in the legend
	Title  string  // the tooltip
}

// Class returns the CSS class in page.html that gives the segment its colour.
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
