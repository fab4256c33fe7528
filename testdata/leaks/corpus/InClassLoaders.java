package corpus;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Defines classes of the corpus anew. */
class AppLoader extends ClassLoader {
    static byte[] codeOf(Class<?> original) throws IOException {
        try (InputStream in = original.getResourceAsStream("/" + original.getName().replace('.', '/') + ".class")) {
            byte[] code = new byte[in.available()];
            new DataInputStream(in).readFully(code);
            return code;
        }
    }

    Class<?> define(byte[] code) {
        return defineClass(null, code, 0, code.length);
    }

    static Runnable deploy(Class<?> original) throws Exception {
        return (Runnable) new AppLoader().define(codeOf(original)).getConstructor().newInstance();
    }
}

// leak: * corpus.AppLoader class-loader
// needs a graph
// with graphs: classValueMap
// flags: -XX:-ExplicitGCInvokesConcurrent
class PinnedByClassValue implements Program {
    public static class App extends ClassValue<App> implements Runnable {
        static final int[] tables = new int[50_000];

        protected App computeValue(Class<?> type) {
            return this;
        }

        public void run() {
            get(Integer.class);
        }
    }

    public void round(int round) throws Exception {
        AppLoader.deploy(App.class).run();
        AppLoader.deploy(App.class).run();
    }
}

// The load stops, and the JDK holds the loaders.
// leak: * corpus.AppLoader class-loader
// says: ^1\. class-loader leak(?s:.*)Logger
// with graphs: pins [45] stale class loaders
// rounds: 9
class RegisteredAndForgotten implements Program {
    static final java.util.logging.Logger ROOT = java.util.logging.Logger.getLogger("");
    static volatile byte[] request;

    public static class App extends java.util.logging.StreamHandler implements Runnable {
        static final int[] tables = new int[50_000];

        public void run() {
            java.util.logging.Logger.getLogger("").addHandler(this);
        }
    }

    public void round(int round) throws Exception {
        AppLoader.deploy(App.class).run();
        for (int i = 0; i < 1000; i++) {
            request = new byte[40_000];
        }
    }

    public boolean isIdle(int round) {
        return round >= 5;
    }
}

// One redeployment makes no trend, but a graph shows the stale loader.
// healthy
// with graphs: ^1\. class-loader leak: corpus.AppLoader(?s:.*)ThreadLocal .*App.USER
class StaleThreadLocal implements Program {
    public static class App implements Runnable {
        static final ThreadLocal<App> USER = new ThreadLocal<>();

        public void run() {
            USER.set(this);
        }
    }

    static ClassLoader current;

    public void round(int round) throws Exception {
        if (round == 0 || round == 3) {
            Runnable app = AppLoader.deploy(App.class);
            app.run();
            current = app.getClass().getClassLoader();
        }
    }
}

// leak: * java.lang.Class metaspace
// flags: -XX:MaxMetaspaceSize=40m
// says: ^1\. metaspace leak.*out of (metaspace|class space) in about
class GeneratedClasses implements Program {
    public static class Mapper00000 {}

    final AppLoader loader = new AppLoader();
    int generated;

    public void round(int round) throws Exception {
        String template = new String(AppLoader.codeOf(Mapper00000.class), StandardCharsets.ISO_8859_1);
        for (int i = 0; i < 1200; i++) {
            loader.define(template.replace("Mapper00000", "Mapper" + (10_000 + generated++)).getBytes(StandardCharsets.ISO_8859_1));
        }
    }
}
