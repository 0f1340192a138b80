package main

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"github.com/takt/takt/ticker/pace"
)

// evictInterval is how often the pacers of idle users are removed.
const evictInterval = time.Minute

// limits holds a pacer for each user, and a pacer that all users share.
type limits struct {
	each pace.Config // the configuration of each user's pacer
	all  *pace.Pacer // the shared pacer

	mu        sync.Mutex
	users     map[string]*pace.Pacer
	evictedAt time.Time // when idle users were last removed
}

func newLimits(each, all pace.Config) (*limits, error) {
	_, errEach := pace.New(each) // check the configuration now, not at the first request
	common, errAll := pace.New(all)
	return &limits{each: each, all: common, users: map[string]*pace.Pacer{}}, cmp.Or(errEach, errAll)
}

// admit reports whether user may make a request now. An admitted request counts against both the user's limit and the shared
// limit. A refused request counts against neither, and delay is then how long the user has to wait.
func (l *limits) admit(user string) (admitted bool, delay time.Duration, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.evictIdleUsers()
	own := l.users[user]
	if own == nil {
		own, err = pace.New(l.each)
		if err != nil {
			return false, 0, err
		}
		l.users[user] = own
	}
	admitted, err = pace.Allow(1, own, l.all)
	if admitted || err != nil {
		return admitted, 0, err
	}
	return false, max(own.Delay(1), l.all.Delay(1)), nil
}

// evictIdleUsers removes the pacers whose bucket is full again, since a new pacer would behave the same.
func (l *limits) evictIdleUsers() {
	if time.Since(l.evictedAt) < evictInterval {
		return
	}
	l.evictedAt = time.Now()
	maps.DeleteFunc(l.users, func(_ string, p *pace.Pacer) bool { return p.Delay(max(l.each.Burst, 1)) == 0 })
}
