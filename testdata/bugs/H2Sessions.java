package bugs;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;

/** Each job has a connection of its own, and replaces a table. The first connection keeps the database open. */
class H2Sessions extends Driver {
    static Connection first;

    H2Sessions() throws SQLException {
        first = runJob();
    }

    int requestsPerRound() {
        return 60;
    }

    void request(int number) throws SQLException {
        runJob().close();
    }

    static Connection runJob() throws SQLException {
        Connection connection = DriverManager.getConnection("jdbc:h2:mem:jobs");
        try (Statement statement = connection.createStatement()) {
            statement.execute("drop table if exists staging");
            statement.execute("create table staging(id int)");
            statement.executeQuery("select * from staging").close();
        }
        return connection;
    }
}
