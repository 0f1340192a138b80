package main

var _ = register(suite{
	name:  "ticker",
	about: "missed ticks without privilege, beside time.Ticker",
	tables: []table{{
		title:   "50µs, idle",
		note:    "Both are judged by the calls they make between the first one and the end of the run.",
		columns: []column{{"missed", percent}, {"CPU", percent}},
		contenders: []contender{
			{name: "ticker.Run", inChild: zeroLoop.measureAt(fastPeriod), unprivileged: true},
			{name: "time.Ticker", inChild: timeTicker.measureAt(fastPeriod), unprivileged: true},
		},
		targets: []target{
			atMost("missed by ticker.Run", figure("ticker.Run", "missed"), 0.02, percent),
			atLeast("missed, time.Ticker / ticker.Run", ratio("missed", "time.Ticker", "ticker.Run"), 20, times),
		},
	}},
})
