// Package rttests defines the command lines and the JSON of cyclictest and oslat, two programs of rt-tests. It measures
// nothing. Package dropin uses it to stand in for those programs, and package importer to read their output.
package rttests
