"""Prints what pypaimon reads in the store argv[1], one answer a line."""
import datetime
import sys

from pypaimon import CatalogFactory

catalog = CatalogFactory.create({"warehouse": sys.argv[1]})


def read(name, condition=None, snapshot=None):
    table = catalog.get_table("chronicle." + name)
    if snapshot:
        table = table.copy({"scan.snapshot-id": snapshot})
    builder = table.new_read_builder()
    if condition:
        builder = builder.with_filter(condition(builder.new_predicate_builder()))
    return builder.new_read().to_arrow(builder.new_scan().plan().splits()).to_pylist()


def total(rows, column):
    return sum(len(row[column] or "") for row in rows)


since = datetime.datetime(2026, 9, 16, tzinfo=datetime.timezone.utc)
steps, calls = read("steps"), read("tool_calls")
for answer in [
    len(read("runs")),
    total(steps, "message"),
    total(calls, "result") + total(calls, "arguments"),
    len(read("runs", lambda p: p.greater_or_equal("reward", 1.0))),
    len(read("runs", lambda p: p.is_null("reward"))),
    len(read("runs", lambda p: p.is_null("tool_definitions"))),
    len(read("runs", lambda p: p.equal("format", "claude-code"))),
    len(read("runs", lambda p: p.greater_than("started_at", since))),
    len(read("steps", lambda p: p.greater_than("output_tokens", 300))),
    len(read("tool_calls", lambda p: p.equal("is_error", True))),
    len(read("runs", snapshot="1")),
]:
    print(answer)
