package wait

import "time"

// InBubble reports whether the caller is in a testing/synctest bubble.
// In a bubble, and nowhere else, time.Now has no monotonic reading, so stripping that reading with Round(0) changes nothing.
func InBubble() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck,revive // Equal ignores the difference
}
