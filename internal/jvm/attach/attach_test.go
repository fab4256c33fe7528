package attach

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLoadFailure(t *testing.T) {
	for _, c := range []struct {
		name   string
		answer response
		want   string
	}{
		{"JDK 8 loaded", response{0, "0\n"}, ""},
		{"JDK 8 agent failed", response{0, "-1\n"}, "Agent_OnAttach returned -1"},
		{"JDK 8 no library", response{-1, ""}, "/x.so could not be opened"},
		{"JDK 17 loaded", response{0, "return code: 0\n"}, ""},
		{"JDK 17 agent failed", response{0, "return code: 3\n"}, "Agent_OnAttach returned 3"},
		{"JDK 17 no library", response{-1, "/x.so was not loaded.\nno such file\n"}, "/x.so was not loaded. no such file"},
		{"JDK 21 no library", response{0, "/x.so was not loaded.\n"}, "/x.so was not loaded."},
		{"no text", response{0, ""}, "could not be opened"},
	} {
		if got := loadFailure(c.answer, "/x.so"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: %q, want %q", c.name, got, c.want)
		}
	}
}

func TestGroupsAndSIGQUIT(t *testing.T) {
	const common = "Name:\tx\\nGroups:\t0\nGroups:\t9 10 \n"
	for mask, want := range map[string]bool{"0000000000000004": true, "fffffffffffffffb": false} {
		if groups, caught := groupsAndSIGQUIT(common + "SigCgt:\t" + mask + "\n"); caught != want || !slices.Equal(groups, []int{9, 10}) {
			t.Errorf("%s: groups %v, caught %v", mask, groups, caught)
		}
	}
}

func TestSplitCommandLineShowsNoArgument(t *testing.T) {
	for _, c := range []struct{ line, options, main string }{
		{"/jdk/bin/java -Xmx1g -cp a.jar:b.jar a.Main --password x", "-Xmx1g", "a.Main"},
		{"java -jar app.jar -XX:+DisableAttachMechanism", "-jar", "app.jar"},
		{"java --add-opens a/b=c -p mods -m a/a.Main secret", "-m", "a/a.Main"},
		{"java --module=a secret", "", "a"},
		{"java @arguments secret", "", "@arguments"},
		{"java -version", "-version", "java"},
		{"/usr/bin/jsvc -user x", "-user x", "jsvc"},
		{"", "", ""},
	} {
		options, main := splitCommandLine(strings.Fields(c.line))
		if main != c.main || !slices.Equal(options, strings.Fields(c.options)) {
			t.Errorf("%q: options %q, main %q", c.line, options, main)
		}
	}
}

func TestFindLibrary(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile(LibraryName, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := FindLibrary(LibraryName); err != nil || got != filepath.Join(dir, LibraryName) {
		t.Errorf("a relative path: %q, %v", got, err)
	}
	// Anybody may have put a file in the working directory.
	if got, err := FindLibrary(""); err == nil || !strings.Contains(err.Error(), "--library") {
		t.Errorf("no path: %q, %v", got, err)
	}
}
