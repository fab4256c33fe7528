package bugs;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import org.sqlite.BusyHandler;

/** Sets a busy handler for each request, and clears it afterwards. */
class SqliteBusyHandler extends Driver {
    static Connection connection;

    static class Backoff extends BusyHandler {
        final long[] waits = new long[100];

        protected int callback(int tries) {
            return tries < waits.length ? 1 : 0;
        }
    }

    SqliteBusyHandler() throws SQLException {
        connection = DriverManager.getConnection("jdbc:sqlite::memory:");
    }

    void request(int number) throws SQLException {
        BusyHandler.setHandler(connection, new Backoff());
        BusyHandler.clearHandler(connection);
    }
}
