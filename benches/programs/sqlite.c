// Fills, queries and edits a database, and writes each row and then the database's pages.

#include "sqlite3.h"
#include <stdio.h>

static const char script[] =
    "CREATE TABLE t(id INTEGER PRIMARY KEY, a INT, b REAL, c TEXT, d BLOB);"
    "WITH RECURSIVE n(i, x) AS (SELECT 1, 7 UNION ALL SELECT i + 1, (x * 48271) % 2147483647 FROM n WHERE i < 40000)"
    "  INSERT INTO t SELECT i, x % 1000 - 500, x / 1024.0, printf('%.*c Word%x, ''été'' %d ', x % 97, char(97 + x % 26), x, i),"
    "    unhex(hex(printf('%0*d', x % 300, x))) FROM n;"
    "CREATE INDEX by_a ON t(a, c COLLATE NOCASE); CREATE INDEX by_c ON t(lower(c)) WHERE a > 0; ANALYZE;"
    "SELECT a, count(*), sum(b), avg(length(c)), min(c), max(hex(d)) FROM t GROUP BY a ORDER BY 3;"
    "SELECT upper(c), lower(c), trim(c, 'abc '), quote(c), quote(d), replace(c, 'Word', '_'), instr(c, ','), substr(c, -9, 5),"
    "  unicode(c), c LIKE '%word1_%', c GLOB '*[0-4]a*', printf('%,d %20.6f %e %q', id, b, b, c), round(b, 2),"
    "  datetime(b, 'unixepoch', '+3 months') FROM t WHERE id % 11 = 0;"
    "SELECT x.id, y.id, z.a FROM t x JOIN t y USING (a) LEFT JOIN t z ON z.id = x.id + y.id"
    "  WHERE x.id < 300 AND (y.b > 1e6 OR y.a IN (1, 2, 3, 5, 8)) ORDER BY 3, 2, 1;"
    "SELECT id, rank() OVER w, sum(a) OVER w, lag(c) OVER w FROM t WHERE id < 3000 WINDOW w AS (PARTITION BY a % 7 ORDER BY b, id);"
    "SELECT a FROM t WHERE id < 900 UNION SELECT id FROM t WHERE a = 3 EXCEPT SELECT a * 2 FROM t WHERE id < 99;"
    "CREATE TABLE j AS SELECT a, json_group_array(json_object('id', id, 'c', c, 'b', b)) AS doc FROM t GROUP BY a;"
    "SELECT json_extract(doc, '$[3].c'), json_pretty(doc -> 0), hex(jsonb(doc -> 1)), json_set(doc -> 2, '$.b', a) FROM j;"
    "CREATE VIRTUAL TABLE words USING fts5(c); INSERT INTO words SELECT c FROM t WHERE id < 9000;"
    "SELECT rowid, highlight(words, 0, '[', ']'), bm25(words) FROM words('word1* AND été') ORDER BY rowid;"
    "CREATE VIRTUAL TABLE boxes USING rtree(id, x0, x1, y0, y1); INSERT INTO boxes SELECT id, a, a + 9, b, b + 999 FROM t LIMIT 9000;"
    "SELECT id FROM boxes WHERE x0 > 0 AND x1 < 99 AND y0 > 5e5 ORDER BY id;"
    "CREATE TABLE log(id, c, PRIMARY KEY (c, id)) WITHOUT ROWID;"
    "CREATE TRIGGER logs AFTER DELETE ON t BEGIN INSERT INTO log VALUES (old.id, old.c); END;"
    "BEGIN; UPDATE t SET c = c || c, d = zeroblob(a + 500) WHERE id % 3 = 0; SAVEPOINT s; DELETE FROM t; ROLLBACK TO s;"
    "DELETE FROM t WHERE id % 5 = 1; ALTER TABLE t RENAME COLUMN b TO e; COMMIT;"
    "VACUUM; PRAGMA integrity_check;";

static int print_row(void *unused, int count, char **values, char **names) {
  for (int i = 0; i < count; i++)
    printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < count ? '|' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *db;
  if (sqlite3_open(":memory:", &db) || sqlite3_exec(db, script, print_row, NULL, NULL)) {
    fprintf(stderr, "%s\n", sqlite3_errmsg(db));
    return 1;
  }
  sqlite3_int64 size;
  unsigned char *pages = sqlite3_serialize(db, "main", &size, 0);
  fwrite(pages, 1, size, stdout);
}
