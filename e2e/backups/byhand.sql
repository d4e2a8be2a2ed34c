-- What an administrator may have added to a tenant's database, as the superuser.
SET client_min_messages = error;
SELECT format('CREATE ROLE %I', name) FROM unnest('{reporter, "the auditors"}'::text[]) AS name
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = name) \gexec
ALTER ROLE reporter LOGIN CONNECTION LIMIT 2;
ALTER ROLE reporter SET statement_timeout = '5s';
COMMENT ON ROLE reporter IS 'reads; nothing else';
GRANT reporter TO "the auditors";
GRANT USAGE ON SCHEMA books TO reporter;
GRANT SELECT ON books.entries TO reporter;
ALTER DEFAULT PRIVILEGES FOR ROLE ledger IN SCHEMA books GRANT SELECT ON TABLES TO reporter;
CREATE EXTENSION IF NOT EXISTS pageinspect;
CREATE EXTENSION IF NOT EXISTS citext;
CREATE TABLE books.audit AS SELECT 'by hand' AS text;
ALTER TABLE books.audit OWNER TO reporter;
CREATE OR REPLACE FUNCTION public.report() RETURNS text LANGUAGE sql SECURITY DEFINER AS $$ SELECT 'by hand' $$;
ALTER FUNCTION public.report OWNER TO postgres;
ALTER SCHEMA public OWNER TO ledger;
CREATE EXTENSION IF NOT EXISTS file_fdw;
CREATE SERVER IF NOT EXISTS files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE books.nothing (line text OPTIONS (force_null 'true')) SERVER files
	OPTIONS (filename '/dev/null', format 'csv');
