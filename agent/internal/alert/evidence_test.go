package alert

import "testing"

func TestRedact(t *testing.T) {
	for argument, want := range map[string]string{
		"-Xmx2g":                       "-Xmx2g",
		"-XX:+UseG1GC":                 "-XX:+UseG1GC",
		"-XX:MaxMetaspaceSize=256m":    "-XX:MaxMetaspaceSize=256m",
		"-XX:MaxRAMPercentage=75.0":    "-XX:MaxRAMPercentage=75.0",
		"-XX:OnError=curl -u me:pw":    "-XX:OnError=...",
		"-Dpin=1234":                   "-Dpin=...",
		"-Durl=db://me:pw@host":        "-Durl=...",
		"-Dpassword:pw":                "-Dpassword:...",
		"-javaagent:/apm.jar=key=pw":   "-javaagent:/apm.jar=...",
		"-agentlib:jdwp=address=*:800": "-agentlib:jdwp=...",
		"-Xrunhprof:pw":                "-Xrunhprof:...",
		"pw":                           "...",
	} {
		if got := redact(argument); got != want {
			t.Errorf("%s became %s, want %s", argument, got, want)
		}
	}
}
