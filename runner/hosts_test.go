package runner

import (
	"os"
	"path/filepath"
	"testing"
)

func TestBuildsThatNoCommitDescribesAreToldApartByTheirBytes(t *testing.T) {
	program := func(bytes string) string {
		path := filepath.Join(t.TempDir(), "locklab")
		if err := os.WriteFile(path, []byte(bytes), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	one, same, other := program("one"), program("one"), program("other")
	for version, alike := range map[string]bool{development: false, "v1.2.0+dirty": false, "v1.2.0": true} {
		if buildOf(version, one) != buildOf(version, same) || (buildOf(version, one) == buildOf(version, other)) != alike {
			t.Errorf("%s: %q, its copy %q and another %q", version, buildOf(version, one), buildOf(version, same), buildOf(version, other))
		}
	}
	if unreadable := buildOf(development, one+".gone"); unreadable == buildOf(development, other+".gone") {
		t.Errorf("two programs that cannot be read are both %q", unreadable)
	}
}
