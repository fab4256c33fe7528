package process

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestABlockedCallIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l timeLimited
		start, safepointEnded := time.Now(), make(chan struct{})
		if l.run(time.Second, func() { <-safepointEnded }) || l.run(time.Second, func() { t.Error("a second call began") }) {
			t.Error("a call counts as ended")
		}
		if waited := time.Since(start); waited != time.Second {
			t.Errorf("two calls waited for %v", waited)
		}
		close(safepointEnded)
		synctest.Wait()
		if !l.run(time.Second, func() {}) {
			t.Error("no call runs after the late one")
		}
	})
}
