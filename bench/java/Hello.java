/** The smallest application, for start-up time. */
public final class Hello {
    public static void main(String[] args) {}
}
