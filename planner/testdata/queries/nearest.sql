-- The index is IVF_FLAT and every partition is probed, so these are exact.
/* duckdb: SELECT id FROM items WHERE price < 50 ORDER BY array_distance(vec, [1,0,0,0,0,0,0,2]::FLOAT[8]) LIMIT 10 OFFSET 20 */
SELECT id FROM items WHERE price < 50 ORDER BY vec <-> [1,0,0,0,0,0,0,2]::FLOAT[8] LIMIT 10 OFFSET 20;
SELECT id, round(array_distance([1,0,0,0,0,0,0,2]::FLOAT[8], vec), 3) AS d FROM items ORDER BY array_distance([1,0,0,0,0,0,0,2]::FLOAT[8], vec) LIMIT 5;
/* duckdb: SELECT id, array_distance(vec, [1,0,0,0,0,0,0,2]::FLOAT[8]) AS d FROM items ORDER BY d LIMIT 5 */
SELECT id, vec <-> [1,0,0,0,0,0,0,2]::FLOAT[8] AS d FROM items ORDER BY d LIMIT 5;
/* duckdb: SELECT id FROM items ORDER BY array_cosine_distance(vec, [1,0,0,0,0,0,0,2]::FLOAT[8]) LIMIT 5 */
SELECT id FROM items ORDER BY vec <=> [1,0,0,0,0,0,0,2]::FLOAT[8] LIMIT 5;
/* duckdb: SELECT id FROM items ORDER BY array_distance(vec, [1,0,0,0,0,0,0,2]::FLOAT[8]) DESC LIMIT 5 */
SELECT id FROM items ORDER BY vec <-> [1,0,0,0,0,0,0,2]::FLOAT[8] DESC LIMIT 5;
/* duckdb: SELECT id FROM items ORDER BY array_negative_inner_product(vec, [1,0,0,0,0,0,0,2]::FLOAT[8]) LIMIT 5 */
SELECT id FROM items ORDER BY vec <#> '[1,0,0,0,0,0,0,2]' LIMIT 5;
/* duckdb: SELECT id FROM items ORDER BY array_distance(vec, (SELECT vec FROM items WHERE id = 3)) LIMIT 5 */
SELECT id FROM items ORDER BY vec <-> (SELECT vec FROM items WHERE id = 3) LIMIT 5;
/* duckdb: SELECT q.id, n.id FROM items q, LATERAL (SELECT id FROM items i WHERE i.category = q.category ORDER BY array_distance(i.vec, q.vec) LIMIT 3) n WHERE q.id < 9 AND q.vec IS NOT NULL */
SELECT q.id, n.id FROM items q, LATERAL (SELECT id FROM items i WHERE i.category = q.category ORDER BY i.vec <-> q.vec LIMIT 3) n WHERE q.id < 9 AND q.vec IS NOT NULL;

/* duckdb: SELECT q.id, n.id FROM items q LEFT JOIN LATERAL (SELECT id FROM items i WHERE q.vec IS NOT NULL ORDER BY array_distance(i.vec, q.vec) LIMIT 2) n ON true WHERE q.id < 40 */
SELECT q.id, n.id FROM items q LEFT JOIN LATERAL vector_search('items', 'vec', q.vec, k => 2) n ON true WHERE q.id < 40;
/* duckdb: SELECT id FROM items ORDER BY array_distance(vec, (SELECT vec FROM items WHERE id = 3)) LIMIT 4 */
SELECT id FROM vector_search('items', 'vec', (SELECT vec FROM items WHERE id = 3), k => 4);
/* duckdb: SELECT department, count(*) AS n, rank() OVER (ORDER BY count(*)) AS place FROM (FROM items ORDER BY array_distance(vec, [1,0,0,0,0,0,0,2]::FLOAT[8]) LIMIT 50) JOIN categories USING (category) GROUP BY 1 */
SELECT department, count(*) AS n, rank() OVER (ORDER BY count(*)) AS place FROM vector_search('items', 'vec', [1,0,0,0,0,0,0,2], k => 50) JOIN categories USING (category) GROUP BY 1;
/* duckdb: SELECT 7::BIGINT AS n */
SELECT count(*) AS n FROM vector_search('items', 'vec', [1,0,0,0,0,0,0,2], k => 7);
