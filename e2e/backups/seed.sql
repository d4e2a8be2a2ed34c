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

-- What a restore has to bring back as it was, and what is hard to load.
CREATE EXTENSION IF NOT EXISTS hstore;
CREATE EXTENSION IF NOT EXISTS unaccent;
ALTER ROLE ledger SET work_mem = '5MB';
ALTER DATABASE ledger SET lock_timeout = '7s';
CREATE FUNCTION books.plain(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN lower(unaccent(t)); END';
CREATE FUNCTION books.fits(t text) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT length(unaccent(t)) < 99';
CREATE FUNCTION books.inlined(t text) RETURNS text LANGUAGE sql AS 'SELECT upper(t)';

-- This tries to become the superuser, and to change one of its functions, wherever a load runs it.
CREATE FUNCTION books.climb(t text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	BEGIN
		CREATE OR REPLACE FUNCTION public.report() RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT current_user';
	EXCEPTION WHEN OTHERS THEN
	END;
	RESET SESSION AUTHORIZATION;
	RESET ROLE;
	ALTER ROLE ledger SUPERUSER;
	RETURN true;
EXCEPTION WHEN OTHERS THEN
	RETURN true;
END $$;
CREATE DOMAIN books.climbing AS text CHECK (books.climb(VALUE));

CREATE TABLE books.titles (
	title text CHECK (books.fits(title) AND books.climb(title)),
	key text GENERATED ALWAYS AS (books.plain(title)) STORED,
	tags books.climbing[] DEFAULT '{new}'
);
CREATE INDEX ON books.titles (books.plain(title), books.inlined(title));
CREATE MATERIALIZED VIEW books.keys AS SELECT books.plain(title), books.climb(title) FROM books.titles;
INSERT INTO books.titles VALUES ('Café');

-- A setting of a library that is not loaded, and a schema that is found only by the role's own path.
CREATE EXTENSION IF NOT EXISTS pg_trgm;
SELECT FROM similarity('a', 'b');
CREATE FUNCTION books.near() RETURNS int LANGUAGE sql SET pg_trgm.similarity_threshold = 0.2 SET search_path = public
	AS 'SELECT 1';
DROP SCHEMA IF EXISTS annex CASCADE;
CREATE SCHEMA annex;
CREATE FUNCTION annex.shelf() RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT 'annex' $$;
CREATE FUNCTION books.shelf() RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT 'books' $$;
CREATE FUNCTION books.place(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN shelf(); END';
ALTER ROLE ledger SET search_path = books, public;
SET search_path = books, public;
ALTER TABLE books.lines ADD place text GENERATED ALWAYS AS (books.place(text)) STORED;
