package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heaptap/heaptap/internal/jvm/maven"
)

// jars returns the application's libraries.
func (app application) jars(ctx context.Context) ([]string, error) {
	if app.artifacts == nil {
		if _, err := os.Stat(app.classPath[0]); err != nil {
			return nil, fmt.Errorf("%w; on Debian 12: apt-get install %s", err, app.packages)
		}
		return app.classPath, nil
	}
	pattern, err := maven.ClassPath(ctx, app.artifacts...)
	if err != nil {
		return nil, err
	}
	return filepath.Glob(pattern) // the compilers of Kotlin and Scala take no wildcard
}

// install fills the folder in which an application runs.
func (b *bench) install(ctx context.Context, name, dir, classPath string, values *strings.Replacer) error {
	app := applications[name]
	files, err := fs.Sub(sources, "apps/"+name)
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	if app.config != "" {
		text, err := fs.ReadFile(files, app.config)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, app.config), []byte(values.Replace(string(text))), 0o600); err != nil {
			return err
		}
	}
	if app.compiler != nil {
		return b.runCompiler(ctx, app.compiler, dir, classPath)
	}
	return b.javac(ctx, dir, "-implicit:none", "-proc:none", "-cp", classPath+":/usr/share/tomcat10/lib/servlet-api.jar", "-d", filepath.Join(dir, app.compileTo))
}

func (b *bench) runCompiler(ctx context.Context, c *compiler, dir, classPath string) error {
	own, err := maven.ClassPath(ctx, c.artifact)
	if err != nil {
		return err
	}
	args := slices.Concat([]string{quickJIT, "-cp", own, c.args[0], "-classpath", classPath, "-d", "."}, c.args[1:])
	cmd := exec.CommandContext(ctx, b.jdk.Tool("java"), args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", c.artifact, err, out)
	}
	return nil
}

func fill(values *strings.Replacer, args []string) []string {
	filled := make([]string, len(args))
	for i, arg := range args {
		filled[i] = values.Replace(arg)
	}
	return filled
}
