package agent

import "github.com/heaptap/heaptap/internal/jvmti"

func (*session) outOfMemory(_ *jvmti.Thread, _ string) {}
