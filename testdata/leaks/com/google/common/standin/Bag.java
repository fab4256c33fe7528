package com.google.common.standin;

import java.util.Arrays;

/** Stands in for a collection of a well-known library, which heaptap knows by its package alone. */
public final class Bag {
    private Object[] elements = new Object[8];
    private int size;

    public void add(Object element) {
        if (size == elements.length) {
            elements = Arrays.copyOf(elements, size + size / 2);
        }
        elements[size++] = element;
    }
}
