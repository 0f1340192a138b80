// Package configs holds the profiles that are built into the jitter command.
package configs

import "embed"

// Profiles has a NAME.toml for each. Its first line is a comment that sums it up.
//
//go:embed *.toml
var Profiles embed.FS
