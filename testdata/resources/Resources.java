import com.sun.management.ThreadMXBean;
import com.sun.management.UnixOperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.io.RandomAccessFile;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;

/** Takes resources of each kind on command, and gives the JVM's own account of them. */
public final class Resources {
    static final int MB = 1 << 20;
    static final List<Object> kept = new ArrayList<>();
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        System.out.println("ok");
        for (String line; (line = commands.readLine()) != null; ) {
            if (line.equals("take")) take(new File(System.getProperty("scratch")));
            System.out.println("ok " + account());
        }
    }

    static void take(File scratch) throws Exception {
        kept.add(ByteBuffer.allocateDirect(3 * MB));
        for (int i = 0; i < 20; i++) {
            RandomAccessFile file = new RandomAccessFile(scratch, "rw");
            kept.add(file);
            kept.add(file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, MB));
        }
        for (int i = 0; i < 100 * 1024; i++) garbage = new byte[1024];
    }

    /** Direct and mapped buffers, class space, descriptors and their limit, CPU time, bytes allocated. */
    static String account() {
        long direct = 0, mapped = 0, classSpace = 0;
        for (BufferPoolMXBean pool : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
            if (pool.getName().equals("direct")) direct = pool.getTotalCapacity();
            if (pool.getName().equals("mapped")) mapped = pool.getMemoryUsed();
        }
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().equals("Compressed Class Space")) classSpace = pool.getUsage().getUsed();
        }
        UnixOperatingSystemMXBean system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        return direct + " " + mapped + " " + classSpace
            + " " + system.getOpenFileDescriptorCount() + " " + system.getMaxFileDescriptorCount()
            + " " + system.getProcessCpuTime() + " " + threads.getThreadAllocatedBytes(Thread.currentThread().getId());
    }
}
