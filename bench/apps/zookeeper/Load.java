import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;

/** Each key is a node, which is watched once it has been read. */
public final class Load extends Client {
    final ZooKeeper server;

    Load(int port) throws Exception {
        server = new ZooKeeper("127.0.0.1:" + port, 40_000, event -> {});
        // The server listens before it is ready, and until then drops connections.
        for (int tries = 0; tries < 600 && !server.getState().isConnected(); tries++) {
            Thread.sleep(50);
        }
    }

    public static void main(String[] args) throws Exception {
        serve(args, Load::new);
    }

    @Override
    void request(int key, boolean write) throws Exception {
        String path = "/service-" + key;
        if (!write) {
            server.getData(path, true, null);
            return;
        }
        try {
            server.setData(path, new byte[100], -1);
        } catch (KeeperException.NoNodeException e) {
            server.create(path, new byte[100], ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);
        }
    }
}
