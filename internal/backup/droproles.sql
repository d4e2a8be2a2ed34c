-- Drops those of the roles in :created that nothing needs, and prints the others. A role is needed if something in a
-- database names it, or if a membership joins it to one that is needed or is among :tenants. Both are JSON arrays.
CREATE TEMPORARY VIEW created AS SELECT oid, rolname FROM pg_roles WHERE :'created'::jsonb ? rolname;

WITH RECURSIVE needed (oid) AS (
	SELECT refobjid FROM pg_shdepend
	WHERE refobjid IN (SELECT oid FROM created) AND refclassid = 'pg_authid'::regclass
		AND (dbid <> 0 OR classid = 'pg_database'::regclass)
	UNION
	SELECT oid FROM pg_roles WHERE :'tenants'::jsonb ? rolname
	UNION
	SELECT created.oid FROM needed
	JOIN pg_auth_members ON needed.oid IN (roleid, member)
	JOIN created ON created.oid IN (roleid, member)
)
SELECT format('DROP OWNED BY %1$I; DROP ROLE %1$I', rolname) FROM created
WHERE oid NOT IN (SELECT oid FROM needed) \gexec

SELECT rolname FROM created ORDER BY 1;
