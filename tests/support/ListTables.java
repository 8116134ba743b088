import java.sql.*;

/** Prints what a JDBC client learns of a schema, a column a line. Arguments: URL, user, password, schema. */
public class ListTables {
    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0], arguments[1], arguments[2])) {
            DatabaseMetaData catalog = connection.getMetaData();
            ResultSet tables = catalog.getTables(null, arguments[3], "%", new String[] {"TABLE", "VIEW"});
            while (tables.next()) {
                String table = tables.getString("TABLE_NAME");
                java.util.Set<String> key = new java.util.HashSet<>();
                ResultSet keys = catalog.getPrimaryKeys(null, arguments[3], table);
                while (keys.next()) {
                    key.add(keys.getString("COLUMN_NAME"));
                }
                ResultSet columns = catalog.getColumns(null, arguments[3], table.replace("_", "\\_"), "%");
                while (columns.next()) {
                    String column = columns.getString("COLUMN_NAME");
                    String type = JDBCType.valueOf(columns.getInt("DATA_TYPE")).getName();
                    String isKey = String.valueOf(key.contains(column));
                    System.out.println(String.join("\t", table, column, type, isKey, columns.getString("REMARKS")));
                }
            }
        }
    }
}
