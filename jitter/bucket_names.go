package jitter

import "github.com/takt/takt/internal/bucket"

const (
	highest = Nanos(bucket.Highest)
	fine    = bucket.Fine
)

var (
	appendCount = bucket.AppendCount
	eachCount   = bucket.EachCount
)
