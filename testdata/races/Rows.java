import java.util.Arrays;

/** Keeps many short arrays that are all alike. */
public class Rows {
    static class Cell {}

    static Cell[][] rows;

    public static void main(String[] args) {
        rows = new Cell[Integer.parseInt(args[0])][100];
        for (Cell[] row : rows) {
            Arrays.fill(row, new Cell());
        }
        System.gc();
        System.out.println("ok");
    }
}
