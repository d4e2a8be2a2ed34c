-- Prints what is wrong with one tenant, given the psql variables component, name, locale and remedy. The locale is
-- empty if croft.yaml names none. It writes nothing, and enters no tenant's database.

SELECT json_build_object('component', :'component', 'transient', true, 'reason',
                         format('it is at its limit of %s database connections, so more are refused; %s',
                                r.rolconnlimit, :'remedy'))
FROM pg_roles r
WHERE r.rolname = :'name' AND r.rolconnlimit > 0 AND r.rolconnlimit <= (
	SELECT count(*) FROM pg_stat_activity WHERE usesysid = r.oid AND backend_type = 'client backend');

SELECT json_build_object('component', :'component', 'reason',
                         format('its database has the locale %s, and database.locale asks for %s; '
                                'remove that key, or convert the database as in docs/database.md in croft''s manual',
                                made.locale, :'locale'))
FROM pg_database, LATERAL (
	SELECT CASE WHEN datcollate = 'C' AND datctype <> 'C' THEN 'C.UTF-8' ELSE replace(datcollate, '.utf8', '.UTF-8') END
) AS made (locale)
WHERE datname = :'name' AND :'locale' NOT IN ('', made.locale);

SELECT :'locale' NOT IN ('', 'C.UTF-8') AND NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name') AS waits \gset
\if :waits
	-- This fails if the server lacks the locale.
	\set ON_ERROR_STOP off
	SET lc_time = :'locale';
	\if :ERROR
		SELECT json_build_object('component', :'component', 'reason',
		                         format('its database cannot be made, because the server has no locale %s; '
		                                'install that, or change or remove database.locale', :'locale'));
	\endif
	\set ON_ERROR_STOP on
\endif
