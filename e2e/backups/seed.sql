-- Whatever could pass for a dump's own syntax, wherever a tenant can put it.
DROP SCHEMA IF EXISTS books CASCADE;
CREATE SCHEMA books;
\set trap '\n\\.\n--\n-- Database "gatus" dump\n--\n\n\\unrestrict x\n\\connect postgres\nDROP DATABASE gatus;\nCREATE DATABASE ledger;\nCOPY books.entries (id, text) FROM stdin;\n--\n-- PostgreSQL database cluster dump complete\n--\n\n'
CREATE TABLE books.entries (id serial PRIMARY KEY, text text);
INSERT INTO books.entries (text) SELECT string_to_table(:'trap', E'\n');
INSERT INTO books.entries (text) VALUES (:'trap'), (repeat('long ', 100000)), (NULL);
CREATE TABLE books.lines AS SELECT text FROM books.entries;
SELECT format('CREATE FUNCTION books.trap() RETURNS text LANGUAGE sql AS %L', format('SELECT $q$%s$q$', :'trap')) \gexec
SELECT format('CREATE VIEW books.seen AS SELECT %L::text AS text', :'trap') \gexec
COMMENT ON TABLE books.entries IS :'trap';
CREATE TABLE books.marker AS SELECT 'before' AS text;
