package rt

import "github.com/takt/takt/internal/undo"

// undos is a stack of functions that revert changes. The alias is needed because most functions here have a result named undo, which
// shadows the package undo.
type undos = undo.Stack
