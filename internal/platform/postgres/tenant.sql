-- Brings one tenant's role and database in step, given the psql variables name, password, connections, collate and
-- ctype. Safe to repeat. It runs in the database postgres, which no tenant can enter.

-- A statement that fails must not put the password in the log.
SET log_min_error_statement = panic;
SET client_min_messages = warning;

SELECT format('CREATE ROLE %I', :'name')
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = :'name') \gexec
-- The limit is on the role, since a database's owner could lift the database's.
ALTER ROLE :"name" LOGIN NOSUPERUSER NOCREATEDB NOCREATEROLE CONNECTION LIMIT :connections PASSWORD :'password';

-- A database that has been made before and is missing is lost. An empty one in its place would hide that.
\set made ''
\getenv made CROFT_MADE_DATABASES
SELECT :'name' <> ALL (string_to_array(:'made', ',')) AS is_new \gset

-- A locale that this machine lacks is one tenant's trouble, which audit.sql reports, and must not stop the others.
\set ON_ERROR_STOP off
SELECT format('CREATE DATABASE %I OWNER %1$I TEMPLATE template0 ENCODING UTF8 LC_COLLATE %L LC_CTYPE %L',
              :'name', :'collate', :'ctype')
WHERE :'is_new' AND NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name') \gexec
\set ON_ERROR_STOP on

-- Where there is no C.UTF-8, as on some versions of macOS, this has the same classes of characters.
SELECT format('CREATE DATABASE %I OWNER %1$I TEMPLATE template0 ENCODING UTF8 LC_COLLATE %L LC_CTYPE %L',
              :'name', :'collate', 'en_US.UTF-8')
WHERE :'is_new' AND :'ctype' = 'C.UTF-8' AND NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name') \gexec
