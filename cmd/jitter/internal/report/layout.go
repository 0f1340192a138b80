package report

import "fmt"

// Percent writes part/whole with two or three digits, and never as 0% or 100%
// unless it is.
func Percent(part, whole float64) string {
	share := 100 * part / whole
	switch {
	case whole <= 0:
		return "-"
	case part == 0 || share >= 100:
		return fmt.Sprintf("%.0f%%", share)
	case share < 0.001:
		return "<0.001%"
	case share < 10:
		return fmt.Sprintf("%.2g%%", share)
	}
	return fmt.Sprintf("%.3g%%", min(share, 99.9))
}
