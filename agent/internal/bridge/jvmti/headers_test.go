package jvmti_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/heaptap/heaptap/internal/testing/testenv"
)

// Each pattern finds a name and its number in the source, and gives the C expression for that number.
var numbers = []struct {
	pattern    *regexp.Regexp
	expression func(name string, jni bool) string
}{
	{regexp.MustCompile(`Function\{(?:Name: )?"(\w+)", (?:Index: )?(\d+)\}`), func(name string, jni bool) string {
		if jni {
			return "offsetof(struct JNINativeInterface_, " + name + ") / sizeof(void *)"
		}
		return "offsetof(jvmtiInterface_1, " + name + ") / sizeof(void *) + 1"
	}},
	{regexp.MustCompile(`(\w+) +Capability = (\d+)`), func(name string, _ bool) string {
		return "__builtin_ctzl((union { jvmtiCapabilities set; unsigned long bits; }){.set." + snake(name) + " = 1}.bits)"
	}},
	{regexp.MustCompile(`(\w+) +(?:jvmti\.)?Event = (\d+)`), func(name string, _ bool) string {
		return "offsetof(jvmtiEventCallbacks, " + name + ") / sizeof(void *) + JVMTI_MIN_EVENT_TYPE_VAL"
	}},
	{regexp.MustCompile(`Err(\w+) +Error = (\d+)`), func(name string, _ bool) string {
		return "JVMTI_ERROR_" + strings.ToUpper(snake(name))
	}},
}

func snake(name string) string {
	return strings.ToLower(regexp.MustCompile(`(.)([A-Z])`).ReplaceAllString(name, "${1}_$2"))
}

// TestNumbersMatchTheHeaders has the C compiler check every table index, capability, event and
// error code that the agent's Go code spells out.
func TestNumbersMatchTheHeaders(t *testing.T) {
	home := testenv.JavaHome()
	if home == "" {
		testenv.Missing(t, "a JDK")
	}
	include := filepath.Join(home, "include")
	jniHeader, err := os.ReadFile(filepath.Join(include, "jni.h"))
	if err != nil {
		t.Fatal(err)
	}
	var source strings.Builder
	for _, folder := range []string{"internal", "agent"} {
		err := filepath.WalkDir(testenv.Path(folder), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") {
				return err
			}
			text, err := os.ReadFile(path)
			if strings.Contains(string(text), "jvmti") {
				source.Write(text)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}

	program := "#include <stddef.h>\n#include <jvmti.h>\nint main(void) {\n"
	for _, kind := range numbers {
		matches := kind.pattern.FindAllStringSubmatch(source.String(), -1)
		if len(matches) == 0 {
			t.Errorf("nothing matches %s", kind.pattern)
		}
		for _, match := range matches {
			actual := kind.expression(match[1], strings.Contains(string(jniHeader), "*"+match[1]+")"))
			program += fmt.Sprintf("if (%s != %s) printf(\"%s is %%d, not %[2]s\\n\", (int)(%[1]s));\n", actual, match[2], match[1])
		}
	}
	check := filepath.Join(t.TempDir(), "check")
	compile := exec.Command(testenv.Tool(t, "gcc"), "-I", include, "-I", filepath.Join(include, "linux"), "-o", check, "-xc", "-")
	compile.Stdin = strings.NewReader(program + "}\n")
	for _, cmd := range []*exec.Cmd{compile, exec.Command(check)} {
		if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
			t.Fatalf("%v\n%s", err, out)
		}
	}
}
