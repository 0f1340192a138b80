package method

import "github.com/takt/takt/internal/result"

// Watch times the cycles of another program's threads, and has no threads of its own. Package watch does the work.
var Watch = &Method{Name: "watch", Deadlines: result.DeadlinesPeriodic, Watches: true}
