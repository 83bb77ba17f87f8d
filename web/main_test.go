package web

import (
	"testing"

	"locklab/runner/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }
