-- A server as a compose file's may be: the app's role is a superuser, and its database has another name.
CREATE ROLE docker SUPERUSER LOGIN PASSWORD 'secret';
CREATE ROLE "read only";
CREATE DATABASE "old-app" OWNER docker;
ALTER DATABASE "old-app" SET work_mem = '5MB';
ALTER DATABASE "old-app" CONNECTION LIMIT 30;
\connect old-app
SET ROLE docker;
CREATE SCHEMA extras;
CREATE EXTENSION vector SCHEMA extras;
CREATE EXTENSION unaccent;
CREATE FUNCTION plain(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $f$
BEGIN -- not a comment of the file's; \! true
	RETURN lower(unaccent(t));
END $f$;
CREATE FUNCTION sign_of(n int) RETURNS int LANGUAGE sql BEGIN ATOMIC SELECT 1; SELECT CASE WHEN n > 0 THEN 1 END; END;
CREATE TABLE entries (
	id serial PRIMARY KEY, owner text DEFAULT 'me', text text, place extras.vector(2),
	key text GENERATED ALWAYS AS (plain(text)) STORED
);
CREATE INDEX ON entries (plain(text));
INSERT INTO entries (text, place) VALUES ('Café', '[1,2]'), (E'one\r\ntwo;\n\\.\n\\connect postgres\n:USER it''s\\', NULL);
CREATE TABLE empty (n int REFERENCES entries);
CREATE VIEW grouped AS SELECT id, text FROM entries GROUP BY id;
-- Before version 17, this needed no search path of the function's own.
ALTER FUNCTION plain SET search_path = public;
CREATE MATERIALIZED VIEW keys AS SELECT plain(text) FROM entries;
ALTER FUNCTION plain RESET search_path;
CREATE RULE twice AS ON INSERT TO empty DO (NOTIFY a; NOTIFY b);
COMMENT ON TABLE entries IS E'-- PostgreSQL database dump complete\n\\unrestrict x\r\nGRANT;';
SELECT FROM lo_from_bytea(4242, 'large');
GRANT SELECT ON entries TO "read only";
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO "read only";
ALTER TABLE empty OWNER TO "read only";
