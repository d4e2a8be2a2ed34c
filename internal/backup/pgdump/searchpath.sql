-- Gives this session the path that the tenant's own have, followed by every other schema, in case the app sets one
-- itself. The last name is no schema's, and marks the functions that pin.sql has changed.
SELECT FROM pg_catalog.set_config('search_path', pg_catalog.concat_ws(', ',
	(SELECT substr(setting, length('search_path=') + 1)
		FROM pg_db_role_setting, unnest(setconfig) AS setting
		WHERE setrole = (SELECT oid FROM pg_roles WHERE rolname = current_user)
			AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
			AND setting LIKE 'search_path=_%'
		ORDER BY setdatabase DESC LIMIT 1),
	(SELECT nullif(reset_val, '') FROM pg_settings WHERE name = 'search_path'),
	(SELECT string_agg(quote_ident(nspname), ', ' ORDER BY nspname) FROM pg_namespace
		WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'),
	'croft_loading'), false);
