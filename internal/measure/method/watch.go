package method

// Watch times the waits of another program, and has no threads of its own. Package watch does the work.
var Watch = &Method{Name: "watch", Deadlines: FromItsStart, Watches: true}
