// Package dropin speaks the language of the cyclictest program: it takes its
// flags, writes its output as version 2.6 lays it out, and reads what it has written.
package dropin
