SELECT 1, -1, 1.50, 1e3, 'a''b', true, x'41';
SELECT id, name FROM items WHERE price < 50 AND category = 'café';
SELECT * FROM items;
FROM l;
SELECT k, k, a AS k FROM l;
SELECT * FROM (SELECT k, k, a AS k FROM l);
SELECT K + 1, -a, l.a * 2, main.l.s, javelin.main.l.k, javelin.l.a FROM l;
SELECT orders.item, sales.orders.quantity FROM sales.orders;
SELECT x, t.a FROM l AS t(x) WHERE x > 1;
SELECT * EXCLUDE (a) REPLACE (k + 1 AS k) RENAME (s AS text) FROM l;
SELECT t.* EXCLUDE (t.k), 1 AS one FROM l t;
SELECT teamcode, "two words", point.x, odd.point.y, (point).x, point['y'], point.* FROM odd WHERE "TeamCode" = 'D';
SELECT amount * 2, ratio, numbers FROM odd;
SELECT a + 1 AS b, b * 2 AS c FROM l WHERE c > 30;
SELECT k + 1 AS k, k AS before FROM l WHERE k = 1;
SELECT a IS NULL, NOT a > 10, a IN (10, NULL), a NOT IN (10, 20), a BETWEEN 11 AND 40, s LIKE 'x%', s NOT ILIKE 'X', a IS DISTINCT FROM 10, (a > 10) IS TRUE FROM l;
SELECT CASE WHEN a > 10 THEN 1 END, CASE k WHEN 1 THEN 'one' ELSE s END, coalesce(a, k), nullif(k, 1), if(a > 10, 1, 2) FROM l;
SELECT a::INT, TRY_CAST(s AS DOUBLE), a::DECIMAL(9, 2), [k, a]::FLOAT[2], ARRAY[k], {'x': k}, DATE '2024-01-01', NULL::STRUCT(x INT, "y z" TEXT[]) FROM l;
SELECT id FROM items WHERE created_at >= '2024-06-01' AND created_at < TIMESTAMP '2024-06-03 12:00:00';
SELECT id FROM items WHERE id IN (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610, 987, -1, 1.5, NULL);
SELECT id FROM items WHERE id NOT IN (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610, 987, -1, - 2, 4) AND id < 10;
SELECT [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17] AS whole, [0.5, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17] AS vector;
SELECT id FROM items LIMIT 5 OFFSET 398;
SELECT id FROM items OFFSET 985;
SELECT id FROM items WHERE price > 90 LIMIT 2 + 1;
SELECT k FROM l LIMIT NULL;
SELECT k FROM l LIMIT ALL OFFSET 9223372036854775;
SELECT id FROM (SELECT id FROM items LIMIT 10 OFFSET 2) LIMIT 20 OFFSET 3;
SELECT id FROM (SELECT id, price FROM items LIMIT 20) WHERE price > 50;
SELECT y FROM (SELECT x * 2 AS y FROM (SELECT id + 1 AS x FROM items) WHERE x < 10) WHERE y > 4;
SELECT * FROM items WHERE 1 = 0;
SELECT 1 AS one FROM items WHERE NULL;
SELECT 1 AS one FROM l WHERE k;
SELECT 1 AS one WHERE false;

/* duckdb: SELECT id, (array_distance(vec, [1,0,0,0,0,0,0,2]::FLOAT[8]) ** 2)::FLOAT AS _distance FROM items ORDER BY 2 LIMIT 5 */
SELECT id, _distance FROM vector_search('items', 'vec', [1,0,0,0,0,0,0,2], k => 5, nprobes => 4);
/* duckdb: SELECT id FROM items WHERE price < 5 ORDER BY array_cosine_distance(vec, [1,0,0,0,0,0,0,2]::FLOAT[8]) LIMIT 10 */
SELECT id FROM lance_vector_search(items, VEC, '[1,0,0,0,0,0,0,2]', metric := 'cosine', filter = 'price < 5');
/* duckdb: SELECT id FROM (FROM items ORDER BY array_distance(vec, [1,0,0,0,0,0,0,-2]::FLOAT[8]) LIMIT 20) WHERE price < 50 */
SELECT id FROM vector_search('main.items', 'vec', ARRAY[1,0,0,0,0,0,0,-2.0], 20, use_index => false) WHERE price < 50;
