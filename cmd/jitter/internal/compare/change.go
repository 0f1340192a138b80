package compare

// A Change says how a figure compares with the baseline's.
type Change string

// The changes.
const (
	Worse     Change = "worse"
	Better    Change = "better"
	Same      Change = "within tolerance"
	Variation Change = "within variation"
	Unknown   Change = "unknown"
	Lost      Change = "no longer known" // as when it has left cyclictest's histogram
)

// change compares after with before. A difference must exceed the tolerance, a
// share, and what the two runs vary by themselves, where that is known.
func change(before, after Figure, tolerance float64) Change {
	switch {
	case before.Value < 0:
		return Unknown
	case after.Value < 0:
		return Lost
	case after.Value < before.Value:
		reversed := change(after, before, tolerance)
		if reversed != Worse {
			return reversed
		}
		return Better
	case after.Value-before.Value <= max(tolerance*before.Value, before.floor, after.floor):
		return Same
	case before.parts == nil || after.parts == nil:
		return Worse
	case worseThroughout(before, after) || beyondSpread(before, after):
		return Worse
	}
	return Variation
}

// worseThroughout reports whether every part of after is worse than every part of before. With eight parts each
// it overlooks after's best and before's worst, and chance alone then gives true about once in 200 times.
func worseThroughout(before, after Figure) bool {
	overlooked := 0
	if len(before.parts) == mostParts && len(after.parts) == mostParts {
		overlooked = 1
	}
	return after.parts[overlooked] > before.parts[len(before.parts)-1-overlooked]
}

// beyondSpread reports whether after exceeds before's worst part by a larger factor than before's own parts differ by.
func beyondSpread(before, after Figure) bool {
	const (
		leastFactor = 2 // even a steady baseline leaves room for chance
		mostFactor  = 3 // one spike in the baseline must not excuse everything
	)
	best := max(before.parts[0], before.floor)
	worst := max(before.parts[len(before.parts)-1], before.floor)
	factor := min(max(worst/best, leastFactor), mostFactor)
	return after.Value > worst*factor
}
