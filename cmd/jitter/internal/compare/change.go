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
		if c := change(after, before, tolerance); c != Worse {
			return c
		}
		return Better
	case after.Value-before.Value <= max(tolerance*before.Value, before.floor, after.floor):
		return Same
	case before.parts == nil || after.parts == nil:
		return Worse
	}
	// Worse throughout: with eight parts each, chance gives that once in 200 times.
	low, high := after.parts[0], before.parts[len(before.parts)-1]
	if len(before.parts) == mostParts && len(after.parts) == mostParts {
		low, high = after.parts[1], before.parts[mostParts-2]
	}
	// Or worse in one place, by as much as the baseline's own parts differ, within bounds:
	// one spike in the baseline must not excuse everything.
	best, worst := max(before.parts[0], before.floor), max(before.parts[len(before.parts)-1], before.floor)
	if low > high || after.Value > worst*min(max(worst/best, 2), 3) {
		return Worse
	}
	return Variation
}
