package target

import (
	"testing"
)

func TestVersionsCompareByNumber(t *testing.T) {
	for version, want := range map[Version]bool{"7.0.5": true, "7.0.15": true, "10.0.0": true, "7.0.4": false, "6.2.14": false, "": false} {
		if version.AtLeast(7, 0, 5) != want {
			t.Errorf("%q at least 7.0.5: want %v", version, want)
		}
	}
}
