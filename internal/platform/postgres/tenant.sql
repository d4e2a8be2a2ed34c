-- Brings one tenant in step, given the psql variables name, password and extensions. Safe to repeat.

-- A statement that fails must not put the password in the log.
SET log_min_error_statement = panic;
SET client_min_messages = warning;

SELECT format('CREATE ROLE %I', :'name')
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = :'name') \gexec
ALTER ROLE :"name" LOGIN NOSUPERUSER NOCREATEDB NOCREATEROLE PASSWORD :'password';

SELECT format('CREATE DATABASE %I OWNER %I', :'name', :'name')
WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name') \gexec

SELECT :'extensions' <> '' AS has_extensions \gset
\if :has_extensions
	\connect :"name"
	-- An extension that this build lacks, or cannot load, is one tenant's trouble and must not stop the others.
	\set ON_ERROR_STOP off
	SELECT format('CREATE EXTENSION IF NOT EXISTS %I CASCADE', extension)
	FROM unnest(string_to_array(:'extensions', ',')) AS extension \gexec
	\set ON_ERROR_STOP on
	\connect postgres
\endif
