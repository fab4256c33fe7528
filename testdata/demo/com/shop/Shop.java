package com.shop;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;

/** A web shop with one leak, beside a large catalogue, a cache that fills and a batch that is flushed. */
public final class Shop {
    private static final int ROUNDS = 14;
    private static final int VISITS_PER_ROUND = 6000;

    public static void main(String[] args) throws Exception {
        Random random = new Random(1);
        Catalogue.load(60_000);
        for (int round = 0; round < ROUNDS; round++) {
            for (int visit = 0; visit < VISITS_PER_ROUND; visit++) {
                serve("user-" + round + "-" + visit, random);
            }
            if (round % 4 == 3) {
                Orders.flush();
            }
            System.gc(); // stands in for the collections of some hours in production
            Thread.sleep(150);
        }
        if (args.length > 0) { // stay for `heaptap graph`
            System.out.println(new java.io.File("/proc/self").getCanonicalFile().getName());
            Thread.sleep(60_000);
        }
    }

    private static void serve(String user, Random random) {
        Product product = Catalogue.find(random.nextInt(60_000));
        PageCache.render(product);
        Cart cart = CartCache.open(user);
        cart.products.add(product);
        if (random.nextInt(3) == 0) {
            Orders.place(cart);
            CartCache.close(user);
        } // The leak: the cart of a visitor who just leaves is never closed.
    }
}

final class Product {
    final String name;

    Product(String name) {
        this.name = name;
    }
}

final class Cart {
    final String user;
    final List<Product> products = new ArrayList<>(2);
    final byte[] sessionState = new byte[400];

    Cart(String user) {
        this.user = user;
    }
}

final class Catalogue {
    private static final Map<Integer, Product> products = new ConcurrentHashMap<>();

    static void load(int size) {
        for (int id = 0; id < size; id++) {
            products.put(id, new Product("product " + id));
        }
    }

    static Product find(int id) {
        return products.get(id);
    }
}

final class CartCache {
    private static final Map<String, Cart> byUser = new ConcurrentHashMap<>();

    static Cart open(String user) {
        return byUser.computeIfAbsent(user, Cart::new);
    }

    static void close(String user) {
        byUser.remove(user);
    }
}

final class PageCache {
    private static final Map<Product, byte[]> pages = new LinkedHashMap<Product, byte[]>(16, 0.75f, true) {
        @Override protected boolean removeEldestEntry(Map.Entry<Product, byte[]> eldest) {
            return size() > 20_000;
        }
    };

    static byte[] render(Product product) {
        return pages.computeIfAbsent(product, key -> new byte[600]);
    }
}

final class Orders {
    private static final List<Cart> batch = new ArrayList<>();

    static void place(Cart cart) {
        batch.add(cart);
    }

    static void flush() {
        batch.clear();
    }
}
