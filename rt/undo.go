package rt

import "github.com/takt/takt/internal/undo"

// undos is an alias, because results named undo shadow the package in most functions here.
type undos = undo.Stack
