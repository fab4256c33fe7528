// Package maven fetches libraries for the tests and the benchmark. The product does not use it.
package maven

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const pom = `<project><modelVersion>4.0.0</modelVersion>
<groupId>heaptap</groupId><artifactId>test</artifactId><version>1</version>
<dependencies>%s</dependencies>
<build><plugins><plugin><artifactId>maven-dependency-plugin</artifactId><version>2.8</version>
<configuration><outputDirectory>jars</outputDirectory><artifactItems>%s</artifactItems></configuration>
</plugin></plugins></build></project>`

// Jars fetches exactly these artifacts, each "group:artifact:version", and returns the path of each.
// Several may be versions of one library. They are cached across runs.
func Jars(ctx context.Context, artifacts ...string) (map[string]string, error) {
	items, err := elements("artifactItem", artifacts)
	if err != nil {
		return nil, err
	}
	folder, err := fetch(ctx, "dependency:copy", fmt.Sprintf(pom, "", items))
	if err != nil {
		return nil, err
	}
	jars := map[string]string{}
	for _, artifact := range artifacts {
		jars[artifact] = filepath.Join(folder, strings.Join(strings.Split(artifact, ":")[1:], "-")+".jar")
	}
	return jars, nil
}

// ClassPath is Jars for one program: it adds what the artifacts depend on, and returns a class path.
func ClassPath(ctx context.Context, artifacts ...string) (string, error) {
	dependencies, err := elements("dependency", artifacts)
	if err != nil {
		return "", err
	}
	folder, err := fetch(ctx, "dependency:copy-dependencies", fmt.Sprintf(pom, dependencies, ""))
	return filepath.Join(folder, "*"), err
}

func elements(tag string, artifacts []string) (string, error) {
	var xml strings.Builder
	for _, artifact := range artifacts {
		parts := strings.Split(artifact, ":")
		if len(parts) != 3 {
			return "", fmt.Errorf("%q is not group:artifact:version", artifact)
		}
		fmt.Fprintf(&xml, "<%s><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></%[1]s>", tag, parts[0], parts[1], parts[2])
	}
	return xml.String(), nil
}

// fetch runs a Maven goal on a project, unless an earlier run did, and returns the folder of its jars.
func fetch(ctx context.Context, goal, project string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "heaptap", "jars", fmt.Sprintf("%.12x", sha256.Sum256([]byte(project))))
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(folder), "tmp")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	if err := os.WriteFile(filepath.Join(scratch, "pom.xml"), []byte(project), 0o644); err != nil {
		return "", err
	}
	mvn := exec.CommandContext(ctx, "mvn", "-q", "-B", goal)
	mvn.Dir = scratch
	mvn.Env = append(os.Environ(), "MAVEN_OPTS=-XX:TieredStopAtLevel=1 "+os.Getenv("MAVEN_OPTS"))
	if out, err := mvn.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%v: %w\n%s", mvn, err, out)
	}
	if err := os.Rename(filepath.Join(scratch, "jars"), folder); err != nil && !os.IsExist(err) { // another run may have won
		return "", err
	}
	return folder, nil
}
