import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;

/** Puts a library that has no server of its own behind a port on loopback. */
public final class Service {
    public interface Handler {
        void handle(int key, boolean write) throws Exception;
    }

    public static void listen(String port, Handler handler) throws IOException {
        try (ServerSocket listener = new ServerSocket(Integer.parseInt(port), 0, InetAddress.getLoopbackAddress())) {
            while (true) {
                Socket connection = listener.accept();
                new Thread(() -> answer(connection, handler), "connection").start();
            }
        }
    }

    static void answer(Socket connection, Handler handler) {
        try (Socket open = connection) {
            DataInputStream requests = new DataInputStream(open.getInputStream());
            while (true) {
                handler.handle(requests.readInt(), requests.readBoolean());
                open.getOutputStream().write(0);
            }
        } catch (EOFException closed) {
            // The client has finished.
        } catch (Exception e) {
            e.printStackTrace();
        }
    }

    public static final class Load extends Client {
        final Socket connection;

        Load(int port) throws IOException {
            connection = new Socket(InetAddress.getLoopbackAddress(), port);
        }

        public static void main(String[] args) throws Exception {
            serve(args, Load::new);
        }

        @Override
        void request(int key, boolean write) throws IOException {
            connection.getOutputStream().write(ByteBuffer.allocate(5).putInt(key).put((byte) (write ? 1 : 0)).array());
            if (connection.getInputStream().read() < 0) {
                throw new EOFException("the request failed");
            }
        }
    }
}
