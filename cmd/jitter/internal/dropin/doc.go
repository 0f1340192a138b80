// Package dropin speaks the languages of the programs cyclictest and oslat. It takes their flags
// and writes their output, and it reads what cyclictest has written.
package dropin
