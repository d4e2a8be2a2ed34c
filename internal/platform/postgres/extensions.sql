-- Creates the extensions in the psql variable extensions, and those that they need, in the tenant's database.
SET client_min_messages = warning;

WITH RECURSIVE wanted (name, depth) AS (
	SELECT name, 0 FROM unnest(string_to_array(:'extensions', ',')::name[]) AS name
	UNION
	SELECT unnest(v.requires), depth + 1
	FROM wanted
	JOIN pg_available_extensions e USING (name)
	JOIN pg_available_extension_versions v ON (v.name, v.version) = (e.name, e.default_version)
), missing AS (
	SELECT name, max(depth) AS depth FROM wanted WHERE name NOT IN (SELECT extname FROM pg_extension) GROUP BY name
)
SELECT CASE
	-- The tenant may create it, and then owns it, and so can update and drop it.
	WHEN v.trusted OR NOT v.superuser THEN format(
		'SET LOCAL ROLE %I; CREATE EXTENSION %I SCHEMA %I',
		current_database(), missing.name, coalesce(v.schema, 'public'))
	-- Its script is not known to be safe among the tenant's functions, so it runs in an empty schema.
	WHEN v.relocatable THEN format(
		'CREATE SCHEMA croft_extension; CREATE EXTENSION %I SCHEMA croft_extension; '
		'ALTER EXTENSION %1$I SET SCHEMA public; DROP SCHEMA croft_extension', missing.name)
	ELSE format('CREATE EXTENSION %I SCHEMA %I', missing.name, coalesce(v.schema, 'public'))
END
FROM missing
LEFT JOIN pg_available_extensions e USING (name)
LEFT JOIN pg_available_extension_versions v ON (v.name, v.version) = (e.name, e.default_version)
ORDER BY depth DESC, array_position(string_to_array(:'extensions', ','), missing.name::text) \gexec
