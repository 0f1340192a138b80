// Package report renders results. Each format is made from a jitter.Result alone,
// so a saved run loses nothing.
package report
