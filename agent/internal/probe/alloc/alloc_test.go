package alloc

import (
	"testing"

	"github.com/heaptap/heaptap/jvmversion"
)

func TestOnlyTheFirstUpdatesOfJDK21AreRefused(t *testing.T) {
	for release, want := range map[string]bool{
		"21+35-2513": true, "21-internal-adhoc": true, "21.0.1+12-LTS": true,
		"21.0.2+13": false, "21.0.10+7": false, "22.0.1+8": false, "17.0.1+12": false,
	} {
		if version, err := jvmversion.Parse(release); err != nil || corruptsMemory(version) != want {
			t.Errorf("%s: want %t (%v)", release, want, err)
		}
	}
}
