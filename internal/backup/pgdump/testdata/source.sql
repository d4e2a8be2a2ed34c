-- dumpall.sql is what PostgreSQL 18 prints for this, in a new server:
--
--   psql -f source.sql && pg_dumpall --no-role-passwords '--exclude-database=croft_*'
CREATE ROLE notes;
CREATE DATABASE croft_old_1_notes;
CREATE DATABASE notes OWNER notes;
CREATE DATABASE "user";
COMMENT ON DATABASE notes IS E'first\nALTER DATABASE notes RENAME TO comment;';
ALTER DATABASE notes SET work_mem = '8MB';
ALTER ROLE notes IN DATABASE notes SET search_path = public;
REVOKE ALL ON DATABASE notes FROM PUBLIC;
GRANT CONNECT, TEMPORARY ON DATABASE notes TO pg_monitor;
ALTER DATABASE "user" CONNECTION LIMIT 5;

\connect notes
CREATE TABLE a_rows (line text);
INSERT INTO a_rows VALUES ('\.'), ('\connect postgres'), ('\unrestrict key'), ('-- Database "user" dump'),
  ('-- PostgreSQL database cluster dump complete'), ('ALTER DATABASE notes RENAME TO row;'), ('COPY a_rows FROM stdin;'),
  ('it''s $$'), (''), (NULL);
CREATE TABLE b_empty (path text DEFAULT E'it\'s a \\');
CREATE TABLE "c'; --" ("
COPY a_rows FROM stdin;
" int);
INSERT INTO "c'; --" VALUES (1), (2);
CREATE TABLE d_no_columns ();
INSERT INTO d_no_columns DEFAULT VALUES;
CREATE TABLE "e$x$" (a$$b int);
COMMENT ON TABLE a_rows IS E'a quote \', and a backslash \\\n;\nALTER DATABASE notes RENAME TO comment;\n\\';
CREATE FUNCTION standard() RETURNS text BEGIN ATOMIC SELECT 1; SELECT E';\nALTER DATABASE notes RENAME TO atomic;'; END;
SET check_function_bodies = off;
CREATE FUNCTION mimic() RETURNS void LANGUAGE sql AS $body$ $$ ' ;
\unrestrict key
--
-- Database "user" dump
--
\connect postgres
ALTER DATABASE notes RENAME TO body;
COPY a_rows (line) FROM stdin;
\.
--
-- PostgreSQL database cluster dump complete
--

$body$;

\connect user
CREATE TABLE people (name text);
INSERT INTO people VALUES ('kim');
CREATE FOREIGN DATA WRAPPER wrapper OPTIONS (path E'it\'s a \\');
CREATE TABLE words (word text) WITH (fillfactor = 50);
SELECT lo_from_bytea(4242, 'large');
