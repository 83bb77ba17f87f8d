package embedded

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnOldPostgresIsPassedOver(t *testing.T) {
	old, current := installation{"old", 13}, installation{"current", 14}
	if bin, err := choosePostgres([]installation{old, current}, ""); bin != "current" {
		t.Errorf("with both installed: %q, %v", bin, err)
	}
	for data, want := range map[string]string{"": "needs Postgres 14 or later (installed: 13)", "13": "pg_upgrade"} {
		if _, err := choosePostgres([]installation{old}, data); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with data of version %q: %v, want %q", data, err, want)
		}
	}
}
