package com.shop;

import java.io.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** A heap with one holder of each kind. Each line of input names a field to clear. */
public final class App {
    static final Context CONTEXT = new Context();
    static final ThreadLocal<byte[]> BUFFER = new ThreadLocal<>();
    static final CountDownLatch working = new CountDownLatch(1);
    static ClassLoader plugins;

    public static void main(String[] args) throws Exception {
        CONTEXT.beans.put("audit", new AuditService());
        CONTEXT.beans.put("sessions", new Sessions());
        deploy(true);
        deploy(false);
        Thread worker = new Thread(App::work, "worker");
        worker.setDaemon(true);
        worker.start();
        working.await();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String field; (field = in.readLine()) != null; System.out.println("ok")) {
            if (field.equals("pending")) {
                ((AuditService) CONTEXT.beans.get("audit")).pending = null;
            } else {
                ((Sessions) CONTEXT.beans.get("sessions")).byId = null;
            }
        }
    }

    static void work() {
        BUFFER.set(new byte[2_000_000]);
        List<byte[]> batch = new ArrayList<>(Collections.singleton(new byte[3_000_000]));
        working.countDown();
        while (!batch.isEmpty()) {
            LockSupport.park();
        }
    }

    static void deploy(boolean pinned) throws Exception {
        PluginLoader loader = new PluginLoader();
        ClassValue<?> plugin = (ClassValue<?>) loader.define().getConstructor().newInstance();
        if (pinned) {
            plugin.get(String.class);
        }
        plugins = loader;
    }

    public static final class Plugin extends ClassValue<Object> {
        @Override protected Object computeValue(Class<?> type) {
            return this;
        }
    }
}

final class PluginLoader extends ClassLoader {
    Class<?> define() throws IOException {
        try (InputStream in = App.class.getResourceAsStream("App$Plugin.class")) {
            byte[] code = new byte[in.available()];
            new DataInputStream(in).readFully(code);
            return defineClass(null, code, 0, code.length);
        }
    }
}

final class Context {
    final Map<String, Object> beans = new HashMap<>();
}

final class AuditService {
    Queue<Map<String, Object>> pending = new ConcurrentLinkedQueue<>();

    AuditService() {
        for (int i = 0; i < 30_000; i++) {
            pending.add(new HashMap<>(Collections.singletonMap("event " + i, new byte[200])));
        }
    }
}

final class Sessions {
    Map<Integer, Session> byId = new HashMap<>();
    final Map<String, List<Session>> byUser = new HashMap<>();

    Sessions() {
        for (int i = 0; i < 5000; i++) {
            byId.put(i, new Session());
            byUser.computeIfAbsent("user " + i % 100, user -> new ArrayList<>()).add(byId.get(i));
        }
    }
}

final class Session {
    final byte[] state = new byte[1000];
}
