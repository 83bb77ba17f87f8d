package web

import (
	"testing"

	"locklab/runner"
	"locklab/runner/testbed"
)

func TestMain(m *testing.M) {
	runner.ServeIfChild()
	testbed.Main(m)
}
