package jvmtest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/testenv"
)

const pom = `<project><modelVersion>4.0.0</modelVersion>
<groupId>heaptap</groupId><artifactId>test</artifactId><version>1</version>
<dependencies>%s</dependencies>
<build><plugins><plugin><artifactId>maven-dependency-plugin</artifactId><version>2.8</version>
<configuration><outputDirectory>jars</outputDirectory><artifactItems>%s</artifactItems></configuration>
</plugin></plugins></build></project>`

// Jars fetches exactly these artifacts, each "group:artifact:version", and returns the path of each.
// Several may be versions of one library. They are cached across test runs.
func Jars(t testing.TB, artifacts ...string) map[string]string {
	t.Helper()
	folder := fetch(t, "dependency:copy", fmt.Sprintf(pom, "", elements(t, "artifactItem", artifacts)))
	jars := map[string]string{}
	for _, artifact := range artifacts {
		jars[artifact] = filepath.Join(folder, strings.Join(strings.Split(artifact, ":")[1:], "-")+".jar")
	}
	return jars
}

// ClassPath is Jars for one program: it adds what the artifacts depend on, and returns a class path.
func ClassPath(t testing.TB, artifacts ...string) string {
	t.Helper()
	return filepath.Join(fetch(t, "dependency:copy-dependencies", fmt.Sprintf(pom, elements(t, "dependency", artifacts), "")), "*")
}

func elements(t testing.TB, tag string, artifacts []string) string {
	t.Helper()
	var xml strings.Builder
	for _, artifact := range artifacts {
		parts := strings.Split(artifact, ":")
		if len(parts) != 3 {
			t.Fatalf("%q is not group:artifact:version", artifact)
		}
		fmt.Fprintf(&xml, "<%s><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></%[1]s>", tag, parts[0], parts[1], parts[2])
	}
	return xml.String()
}

// fetch runs a Maven goal on a project, unless an earlier run did, and returns the folder of its jars.
func fetch(t testing.TB, goal, project string) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cache, err := os.UserCacheDir()
	check(err)
	folder := filepath.Join(cache, "heaptap", "jars", fmt.Sprintf("%.12x", sha256.Sum256([]byte(project))))
	if _, err := os.Stat(folder); err == nil {
		return folder
	}
	check(os.MkdirAll(filepath.Dir(folder), 0o755))
	scratch, err := os.MkdirTemp(filepath.Dir(folder), "tmp")
	check(err)
	defer os.RemoveAll(scratch)
	check(os.WriteFile(filepath.Join(scratch, "pom.xml"), []byte(project), 0o644))
	mvn := exec.Command(testenv.Tool(t, "mvn"), "-q", "-B", goal)
	mvn.Dir = scratch
	if out, err := mvn.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", mvn, err, out)
	}
	if err := os.Rename(filepath.Join(scratch, "jars"), folder); !os.IsExist(err) { // another test may have won
		check(err)
	}
	return folder
}
