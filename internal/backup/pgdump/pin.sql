-- PostgreSQL builds an index or a materialized view with no schema in its path, so a function that names another
-- without one would fail. This prints the statements that give each this session's path, until unpin.sql. An SQL
-- function that is not immutable is left alone: an index can use it only if it is inlined, which a setting prevents.
SELECT pg_catalog.format('ALTER FUNCTION %s SET search_path FROM CURRENT', p.oid::pg_catalog.regprocedure)
FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
WHERE pg_catalog.pg_get_userbyid(p.proowner) = current_user AND p.prokind = 'f'
	AND (l.lanname = 'plpgsql' OR l.lanname = 'sql' AND p.provolatile = 'i')
	AND NOT EXISTS (SELECT FROM pg_catalog.unnest(p.proconfig) AS setting WHERE setting LIKE 'search_path=%')
