import java.io.File;
import java.io.PrintStream;
import org.graalvm.visualvm.lib.jfluid.heap.*;

/** Prints what VisualVM's library reads in heap dumps, in lines of tab-separated values. */
public final class Inspect {
    public static void main(String[] args) throws Exception {
        PrintStream out = new PrintStream(System.out, true, "UTF-8");
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        for (JavaClass c : heap.getAllClasses()) {
            out.printf("class\t%s\t%d\t%d\t%d%n", c.getName(), c.getInstancesCount(), c.getAllInstancesSize(), c.getRetainedSizeByClass());
        }
        for (GCRoot root : heap.getGCRoots()) {
            if (root instanceof ThreadObjectGCRoot thread && thread.getStackTrace() != null) {
                for (StackTraceElement frame : thread.getStackTrace()) {
                    out.printf("frame\t%s\t%s%n", nameOf(thread), frame);
                }
            } else if (root instanceof JavaFrameGCRoot local && local.getFrameNumber() >= 0) {
                StackTraceElement frame = local.getThreadGCRoot().getStackTrace()[local.getFrameNumber()];
                out.printf("local\t%s\t%s%n", frame.getMethodName(), root.getInstance().getJavaClass().getName());
            }
        }
    }

    static String nameOf(GCRoot thread) throws Exception {
        Instance name = (Instance) thread.getInstance().getValueOfField("name");
        var values = ((PrimitiveArrayInstance) name.getValueOfField("value")).getValues();
        Object coder = name.getValueOfField("coder");
        if (coder == null) {
            return String.join("", values);
        }
        byte[] bytes = new byte[values.size()];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = Byte.parseByte(values.get(i));
        }
        return new String(bytes, (Byte) coder == 0 ? "ISO-8859-1" : "UTF-16LE");
    }
}
