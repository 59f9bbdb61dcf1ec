import java.time.Instant;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.Map;

import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.fs.Path;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.ReadBuilder;

/** Prints what Paimon's Java library reads in the store args[0]: the answers of read_store.py. */
public class ReadStore {
    interface Condition {
        Predicate on(PredicateBuilder builder, int column);
    }

    static long sum(Table table, Function<ReadBuilder, ReadBuilder> narrow, ToLongFunction<InternalRow> value) throws Exception {
        ReadBuilder builder = narrow.apply(table.newReadBuilder());
        long[] total = {0};
        builder.newRead().executeFilter().createReader(builder.newScan().plan()).forEachRemaining(row -> total[0] += value.applyAsLong(row));
        return total[0];
    }

    static long count(Table table) throws Exception {
        return sum(table, all -> all, row -> 1);
    }

    static long count(Table table, String column, Condition condition) throws Exception {
        Predicate filter = condition.on(new PredicateBuilder(table.rowType()), table.rowType().getFieldIndex(column));
        return sum(table, all -> all.withFilter(filter), row -> 1);
    }

    static long characters(Table table, String column) throws Exception {
        int at = table.rowType().getFieldIndex(column);
        return sum(table, all -> all, row -> row.isNullAt(at) ? 0 : row.getString(at).numChars());
    }

    public static void main(String[] args) throws Exception {
        try (Catalog catalog = CatalogFactory.createCatalog(CatalogContext.create(new Path(args[0])))) {
            Table runs = catalog.getTable(Identifier.create("chronicle", "runs"));
            Table steps = catalog.getTable(Identifier.create("chronicle", "steps"));
            Table calls = catalog.getTable(Identifier.create("chronicle", "tool_calls"));
            Timestamp since = Timestamp.fromInstant(Instant.parse("2026-09-16T00:00:00Z"));
            for (long answer : new long[] {
                count(runs),
                characters(steps, "message"),
                characters(calls, "result") + characters(calls, "arguments"),
                count(runs, "reward", (p, c) -> p.greaterOrEqual(c, 1.0)),
                count(runs, "reward", (p, c) -> p.isNull(c)),
                count(runs, "tool_definitions", (p, c) -> p.isNull(c)),
                count(runs, "format", (p, c) -> p.equal(c, BinaryString.fromString("claude-code"))),
                count(runs, "started_at", (p, c) -> p.greaterThan(c, since)),
                count(steps, "output_tokens", (p, c) -> p.greaterThan(c, 300L)),
                count(calls, "is_error", (p, c) -> p.equal(c, true)),
                count(runs.copy(Map.of("scan.snapshot-id", "1"))),
            }) {
                System.out.println(answer);
            }
        }
    }
}
