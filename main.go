// Locklab races locking strategies on real Postgres and Redis, audits every
// buyer's answer, stores the run and charts it.
package main

import (
	"os"

	"locklab/runner"
	"locklab/runner/embedded"
	"locklab/web/cli"
)

func main() {
	// locklab starts copies of itself, to look after the embedded servers and to send load.
	embedded.ManageIfChild()
	runner.ServeIfChild()

	os.Exit(cli.Run(os.Args[1:]))
}
