// Command libheaptap is the agent library. scripts/link-agent.sh builds it.
package main

import "github.com/heaptap/heaptap/agent"

func init() { agent.Start() }

// A library's main never runs.
func main() {}
