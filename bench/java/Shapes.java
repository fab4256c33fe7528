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

    /** Short chains of objects whose classes come in random order, which defeats a last-class cache. */
    static Object manyClasses(int objects, int classes) throws Exception {
        Cloner cloner = new Cloner();
        Link[] factories = new Link[classes];
        for (int i = 0; i < classes; i++) {
            factories[i] = cloner.instanceOfClone(i);
        }
        Random random = new Random(1);
        Link[] chains = new Link[objects / 10];
        for (int i = 0; i < objects; i++) {
            Link link = factories[random.nextInt(classes)].create();
            link.next = chains[i / 10];
            chains[i / 10] = link;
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

    /** Defines copies of Link000000 under other numbers. */
    static final class Cloner extends ClassLoader {
        final String template;

        Cloner() throws Exception {
            try (InputStream in = Shapes.class.getResourceAsStream("Shapes$Link000000.class")) {
                byte[] bytes = new byte[in.available()];
                new DataInputStream(in).readFully(bytes);
                template = new String(bytes, "ISO-8859-1");
            }
        }

        Link instanceOfClone(int number) throws Exception {
            byte[] bytes = template.replace("Link000000", String.format("Link%06d", number)).getBytes("ISO-8859-1");
            Class<?> clone = defineClass(null, bytes, 0, bytes.length);
            return (Link) clone.getConstructor().newInstance();
        }
    }

    public abstract static class Link {
        Link next;

        public abstract Link create();
    }

    public static final class Link000000 extends Link {
        @Override
        public Link create() {
            return new Link000000();
        }
    }
}
