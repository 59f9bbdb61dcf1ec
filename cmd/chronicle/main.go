// Command chronicle gives SQL, search and a web view over AI-agent
// trajectories where they lie.
package main

import (
	"os"
	_ "time/tzdata" // small containers and Windows have none

	"chronicle/internal/cli"
)

func main() { os.Exit(cli.Main()) }
