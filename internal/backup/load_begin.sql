-- Makes the empty database :copy for the role :tenant, and a role of the same name that may only become the tenant.
-- :password is that role's. The locale is the live database's or, if that is lost, :locale.

-- A statement that fails must not put the password in the server's log.
SET log_min_error_statement = panic;
CREATE ROLE :"copy" LOGIN PASSWORD :'password' IN ROLE :"tenant";
SELECT format('CREATE DATABASE %I OWNER %I TEMPLATE template0 ENCODING UTF8 LC_COLLATE %L LC_CTYPE %L',
	:'copy', :'tenant', coalesce(datcollate, replace(:'locale', 'C.UTF-8', 'C')), coalesce(datctype, :'locale'))
FROM (SELECT) AS one LEFT JOIN pg_database ON datname = :'tenant' \gexec

-- :extensions is a JSON array of those that croft.yaml lists, each with the schema that the file wants it in. Nothing
-- of the file has run yet, so their scripts find nothing of the tenant's.
\connect :"copy"
SELECT CASE WHEN place <> 'pg_catalog' THEN
		format('CREATE SCHEMA IF NOT EXISTS %I AUTHORIZATION %I', place, :'tenant')
	END,
	format('SET LOCAL ROLE %I; CREATE EXTENSION IF NOT EXISTS %I SCHEMA %I CASCADE', creator, name, place)
FROM (
	SELECT number, e.name, coalesce(v.schema, nullif(listed->>'Schema', ''), 'public') AS place,
		CASE WHEN v.trusted OR NOT v.superuser THEN :'tenant' ELSE current_user END AS creator
	FROM json_array_elements(:'extensions') WITH ORDINALITY AS list (listed, number)
	JOIN pg_available_extensions e ON e.name = listed->>'Name'
	JOIN pg_available_extension_versions v ON (v.name, v.version) = (e.name, e.default_version)
) AS wanted
ORDER BY number \gexec
