-- Gives this session the path that the tenant's own had. Other schemas follow, in case the app sets a path itself, but
-- for those that share a name, between which a guess could give a wrong value. The last name is no schema's, and marks
-- the functions that pin.sql has changed.
WITH schemas AS (
	SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
), names AS (
	SELECT DISTINCT proname AS name, pronamespace AS schema FROM pg_proc WHERE pronamespace IN (SELECT oid FROM schemas)
	UNION
	SELECT relname, relnamespace FROM pg_class WHERE relnamespace IN (SELECT oid FROM schemas) AND relkind <> 'i'
), ambiguous AS (
	SELECT unnest(array_agg(schema)) FROM names GROUP BY name HAVING count(*) > 1
)
SELECT FROM pg_catalog.set_config('search_path', pg_catalog.concat_ws(', ',
	coalesce(
		(SELECT substr(setting, length('search_path=') + 1) FROM pg_db_role_setting, unnest(setconfig) AS setting
			WHERE setrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
				AND setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())
				AND setting LIKE 'search_path=_%'),
		:rolePath,
		(SELECT nullif(reset_val, '') FROM pg_settings WHERE name = 'search_path')),
	(SELECT string_agg(quote_ident(nspname), ', ' ORDER BY nspname) FROM schemas WHERE oid NOT IN (TABLE ambiguous)),
	'croft_loading'), false);
