package agent

import "github.com/heaptap/heaptap/snapshot"

type alerts struct{}

func (*alerts) check(*session, *snapshot.Snapshot) {}
