package rt

import "github.com/takt/takt/internal/undo"

// undos has a name of its own here, where every change returns a value named undo.
type undos = undo.Stack
