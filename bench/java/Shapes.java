import java.io.DataInputStream;
import java.io.InputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;

/** The heaps that are measured. Each has about the number of objects asked for. */
final class Shapes {
    static Object build(String shape, int objects, int classes) throws Exception {
        switch (shape) {
            case "map": return map(objects);
            case "classes": return manyClasses(objects, classes);
            case "tangle": return tangle(objects, classes);
            case "arrays": return arrays(objects, 250_000);
            case "array": return arrays(objects, objects);
            default: throw new IllegalArgumentException(shape);
        }
    }

    /** Four objects an entry: the node, its key, a string and the string's content. */
    static Object map(int objects) {
        Map<Integer, String> map = new HashMap<>();
        for (int i = 0; i < objects / 4; i++) {
            map.put(i, Integer.toString(i));
        }
        return map;
    }

    /**
     * Groups of ten objects whose classes come in random order, which defeats a last-class cache.
     * As in most programs, a field holds objects of few classes: here, of two.
     */
    static Object manyClasses(int objects, int classes) throws Exception {
        Node[] factories = new Cloner("Part").instances(classes);
        Random random = new Random(1);
        int[] successors = random.ints(2L * classes, 0, classes).toArray();
        Node[] groups = new Node[objects / 10];
        for (int i = 0; i < groups.length; i++) {
            int kind = random.nextInt(classes);
            Node node = groups[i] = factories[kind].create();
            for (int n = 1; n < 10; n++) {
                kind = successors[2 * kind + random.nextInt(2)];
                node = node.attach(factories[kind].create());
            }
        }
        return new Object[] {factories, groups};
    }

    /** The worst case for a class graph: every class is a list's node, and refers to any other. */
    static Object tangle(int objects, int classes) throws Exception {
        Node[] factories = new Cloner("Link").instances(classes);
        Random random = new Random(1);
        Node[] chains = new Node[objects / 10];
        for (int i = 0; i < chains.length; i++) {
            Node node = chains[i] = factories[random.nextInt(classes)].create();
            for (int n = 1; n < 10; n++) {
                node = node.attach(factories[random.nextInt(classes)].create());
            }
        }
        return new Object[] {factories, chains};
    }

    static Object arrays(int objects, int length) {
        Object[][] arrays = new Object[Math.max(1, objects / length)][Math.min(objects, length)];
        for (Object[] array : arrays) {
            for (int i = 0; i < array.length; i++) {
                array[i] = new Object();
            }
        }
        return arrays;
    }

    /** Defines copies of Part000000 or Link000000 under other numbers. */
    static final class Cloner extends ClassLoader {
        final String stem;
        final String template;

        Cloner(String stem) throws Exception {
            this.stem = stem;
            try (InputStream in = Shapes.class.getResourceAsStream("Shapes$" + stem + "000000.class")) {
                byte[] bytes = new byte[in.available()];
                new DataInputStream(in).readFully(bytes);
                template = new String(bytes, "ISO-8859-1");
            }
        }

        Node[] instances(int classes) throws Exception {
            Node[] instances = new Node[classes];
            for (int i = 0; i < classes; i++) {
                byte[] bytes = template.replace(stem + "000000", String.format("%s%06d", stem, i)).getBytes("ISO-8859-1");
                instances[i] = (Node) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
            }
            return instances;
        }
    }

    public interface Node {
        Node create();

        /** Makes this node refer to the other, and returns that. */
        Node attach(Node other);
    }

    public static final class Part000000 implements Node {
        Object part;

        @Override
        public Node create() {
            return new Part000000();
        }

        @Override
        public Node attach(Node other) {
            part = other;
            return other;
        }
    }

    public abstract static class Link implements Node {
        Link next;

        @Override
        public Node attach(Node other) {
            return next = (Link) other;
        }
    }

    public static final class Link000000 extends Link {
        @Override
        public Node create() {
            return new Link000000();
        }
    }
}
